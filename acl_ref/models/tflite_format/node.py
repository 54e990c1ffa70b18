"""One operator of the file, as the function that reads it sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...backends.tflite_schema import ACTIVATIONS
from ...checks import Array
from ...formats import DataType, QTensor, Quant
from ...geometry import Shape
from ...targets.model_rules import Feature
from ..graph import Arithmetic, Movement, Recurrence, TensorInfo, Unsupported
from .records import TensorRecord
from .variables import Variables

_ACTIVATION_NAMES = {number: name for name, number in ACTIVATIONS.items()}


@dataclass(frozen=True)
class Node:
    """An operator's tensors and options. A method raises Unsupported if the file does not have what it asks for."""

    inputs: Sequence[TensorRecord | None]  # with the shapes and constants that earlier layers have settled
    output_records: Sequence[TensorRecord]
    options: Mapping[str, Array]
    intermediates: Sequence[TensorInfo]
    custom_options: bytes
    variables: Variables  # of the whole model, as they stand before this operator
    # Takes an input of the model and a value for it, and returns the value that the model is to be planned for.
    assume_input: Callable[[TensorInfo, Array], Array | None]

    @property
    def outputs(self) -> list[TensorInfo]:
        return [record.info for record in self.output_records]

    @property
    def output(self) -> TensorInfo:
        """The first output, which for most operators is the only one."""
        return self.outputs[0]

    def has(self, position: int) -> bool:
        """Whether the operator has the optional input at this position."""
        return position < len(self.inputs) and self.inputs[position] is not None

    def record(self, position: int) -> TensorRecord:
        """All that the file says of the input at this position."""
        if position >= len(self.inputs) or (record := self.inputs[position]) is None:
            raise Unsupported(f"no input {position}")
        return record

    def input(self, position: int = 0, rank: int | None = None) -> TensorInfo:
        """The input at this position, which must have `rank` axes if that is given."""
        info = self.record(position).info
        if rank is not None and len(info.shape) != rank:
            raise Unsupported(f"an input of shape {info.shape}, where it takes {rank} axes")
        return info

    def all_inputs(self) -> list[TensorInfo]:
        """Every input of the operator, in the file's order."""
        return [self.input(position) for position in range(len(self.inputs))]

    def constant(self, position: int, what: str) -> Array:
        """The value of an input that must be constant. `what` names it in the refusal, as in "weights"."""
        if (value := self.record(position).value) is None:
            raise Unsupported(f"{what} computed at run time")
        return value

    def quant(self, position: int) -> Quant:
        """The quantization of an input that must have one scale."""
        quant = self.input(position).quant
        if quant is None or quant.per_channel:
            raise Unsupported(f"an input {position} that does not have one scale")
        return quant

    def weights(self, position: int, dtype: DTypeLike, shape: Shape) -> QTensor:
        """A recurrent layer's constant weights, of this type and shape. The runtimes ignore their zero point."""
        value, scale = self.constant(position, "weights"), self.quant(position).scale
        if (value.dtype, value.shape) != (dtype, shape):
            raise Unsupported(f"weights of {value.dtype} {value.shape}, where it takes {np.dtype(dtype)} {shape}")
        return QTensor(value, Quant(DataType.QSYMM16 if value.dtype == np.int16 else DataType.QASYMM8_SIGNED, scale))

    def vector(self, position: int, what: str, dtype: DTypeLike, length: int) -> Array:
        """The value of a constant input that must be a vector of this type and length."""
        value = self.constant(position, what)
        if (value.dtype, value.shape) != (dtype, (length,)):
            raise Unsupported(f"{what} of {value.dtype} {value.shape}, where it takes {np.dtype(dtype)} ({length},)")
        return value

    def integers(self, position: int, what: str, count: int | None = None) -> list[int]:
        """The values of a constant input of integers, of which there must be `count` if that is given."""
        value = self.constant(position, what)
        if value.dtype not in (np.int32, np.int64):
            raise Unsupported(f"{what} of type {value.dtype}")
        if count is not None and value.size != count:
            raise Unsupported(f"{what} of {value.size} values, where it takes {count}")
        return list(value.ravel().tolist())

    def output_lengths(self, position: int, what: str, stored: Sequence[int]) -> list[int]:
        """Like `integers`, for lengths of the output. They may also be an input of the model.

        The layer is then planned for the `stored` ones, until the model is given others.
        """
        info = self.input(position)
        if self.record(position).value is None and is_plain_integer(info) and info.shape == (len(stored),):
            assumed = self.assume_input(info, np.array(stored, info.dtype))
            if assumed is not None:
                return list(assumed.tolist())
        return self.integers(position, what, len(stored))

    def axis(self, position: int, rank: int) -> int:
        """The value of a constant input that is one of `rank` axes, counted from the front."""
        return axis_of(self.integers(position, "an axis", 1)[0], rank)

    def axes(self, position: int, rank: int) -> tuple[int, ...]:
        """Like `axis`, for an input that lists any number of them. Repeats are dropped."""
        return tuple(dict.fromkeys(axis_of(axis, rank) for axis in self.integers(position, "a list of axes")))

    def option(self, name: str) -> int:
        """An integer option. Without a table of options, the runtimes take every field to be 0."""
        return int(self.options.get(name, 0))

    def real_option(self, name: str) -> float:
        """An option that is a float."""
        return float(self.options.get(name, 0))

    def list_option(self, name: str) -> list[int]:
        """An option that is a list of integers."""
        return list(self.options[name].tolist()) if name in self.options else []

    @property
    def activation(self) -> str | None:
        """The name of the fused activation, or None if there is none."""
        number = self.option("FusedActivationFunction")
        if number not in _ACTIVATION_NAMES:
            raise Unsupported("a fused activation that is not a clamp")
        return _ACTIVATION_NAMES[number]


def axis_of(axis: int, rank: int) -> int:
    """Check that `axis` is one of `rank` axes, and count it from the front if it is negative."""
    if not -rank <= axis < rank:
        raise Unsupported(f"axis {axis} of {rank} axes")
    return axis % rank


def as_real(info: TensorInfo) -> TensorInfo:
    """Return a tensor that stands for real numbers: a quantized one or float32. Raise Unsupported for any other."""
    if info.quant is None and info.dtype != np.float32:  # the operators would take plain integers for floats
        raise Unsupported(f"a tensor of type {info.dtype}" + (" without a scale" if info.dtype.kind != "f" else ""))
    return info


def is_plain_integer(info: TensorInfo) -> bool:
    """Whether the tensor has one of the integer types that indices, shapes and sums are kept in."""
    return info.dtype in (np.int32, np.int64)


class Reading(NamedTuple):
    """What one operator of the file does, and the tensors that it does it to."""

    work: Arithmetic | Movement | Recurrence
    inputs: Sequence[TensorInfo]
    features: Sequence[Feature] = ()  # what it has that some runtime gets wrong
    outputs: Sequence[TensorInfo] | None = None  # if they are not quite as the file states them
    state_outputs: Sequence[TensorInfo] = ()
