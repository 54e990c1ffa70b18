"""What a model is made of, whatever file it came from: tensors, and the layers between them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import checks
from ..checks import Array, Dtype
from ..errors import bad_type, bad_value
from ..formats import QTensor, Quant, Tensor
from ..geometry import Shape
from ..targets.model_rules import ModelRules

MAX_TENSOR_ELEMENTS = 2**28
MAX_RANK = 8

# The values of one tensor for several inputs of the model, along an extra first axis.
Stack: TypeAlias = Array


class Unsupported(Exception):
    """A layer cannot run. The message is what it has that is not supported, as in "shuffled weights"."""


def require_modest(shape: Shape) -> None:
    if len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(n or 1 for n in shape) > MAX_TENSOR_ELEMENTS:
        limits = f"{MAX_RANK} axes and {MAX_TENSOR_ELEMENTS:,} elements"
        raise Unsupported(f"a tensor of shape {shape[: MAX_RANK + 1]}; the limits are {limits}")


def read_only(constant: Array) -> Array:
    """A layer's `Call` hands its constants out, and they must not change under the plans."""
    constant.flags.writeable = False
    return constant


class TensorInfo(NamedTuple):
    number: int
    name: str
    shape: Shape
    dtype: Dtype
    quant: Quant | None
    problem: str = ""  # why no value of it can be held, as in "a tensor of type STRING"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def shape_in_batch(self) -> Shape:
        """The shape of one among many, whose number takes the place of a first axis of length 1."""
        return self.shape[1:] if self.shape[:1] == (1,) else self.shape

    def batch(self, count: int) -> "TensorInfo":
        """So many values of this tensor as one. A new first axis moves the channels of a per-channel quantization."""
        quant = self.quant
        if quant and quant.per_channel and self.shape_in_batch == self.shape:
            quant = Quant(quant.data_type, quant.scale, axis=quant.channel_axis(self.shape) + 1)
        return self._replace(shape=(count, *self.shape_in_batch), quant=quant)

    def placeholder(self) -> Array:
        """Zeros that take no memory, for where only the shape and type count."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def holding(self, data: Array) -> Tensor:
        """`data` with this tensor's quantization."""
        return data if self.quant is None else QTensor(data, self.quant)

    def checked(self, name: str, value: object) -> Array:
        """A copy of a user's array as this tensor. NumPy's default int64 and float64 convert; other types must fit."""
        array = self._typed(name, value)
        if array.shape != self.shape:
            raise bad_value(f"{name}.shape", array.shape, f"the model's, {self.shape}")
        return self.converted(name, array)

    def stack(self, name: str, value: object) -> Array:
        """A user's array of many values of this tensor, as a stack. It is neither read nor converted."""
        array = self.batch(0)._typed(name, value)
        if array.ndim == 0 or array.shape[1:] not in (self.shape_in_batch, self.shape):
            allowed = ", ".join(map(str, ("n", *self.shape_in_batch)))
            raise bad_value(f"{name}.shape", array.shape, f"({allowed}), for n inputs of shape {self.shape}")
        return array if array.shape[1:] == self.shape else array[:, np.newaxis]

    def _typed(self, name: str, value: object) -> Array:
        if self.problem:
            raise bad_value(name, self.problem, "a tensor of a supported type and size")
        if isinstance(value, QTensor) and value.quant != self.quant:
            raise bad_value(f"{name}.quant", value.quant, f"the model's, {self.quant}")
        array = np.asarray(value) if isinstance(value, QTensor | np.ndarray) else checks.numbers(name, value)
        default_kinds = "f" if self.dtype.kind == "f" else "iu"
        is_default = array.itemsize == 8 and array.dtype.kind in default_kinds
        if array.dtype.newbyteorder("=") != self.dtype and not is_default:
            quantized = f", quantized as {self.quant}" if self.quant else ""
            raise bad_type(f"{name}.dtype", array.dtype.name, f"{self.dtype}{quantized}")
        return array

    def converted(self, name: str, array: Array) -> Array:
        if self.dtype.kind != "f":
            checks.integers(name, array, self.dtype)
        with np.errstate(over="ignore"):
            return array.astype(self.dtype, order="C")


@dataclass(frozen=True)
class Arithmetic:
    """A layer that is a call of a public operator, so its result depends on the target."""

    operator: str
    operands: tuple[str, ...] | str  # the argument that each input is, or the one that takes them all as a list
    options: Mapping[str, object] = field(default_factory=dict)  # the other arguments
    operand_shape: Shape | None = None  # what the input is reshaped to first
    output_shape: Shape | None = None  # what the result is reshaped to
    mixes_first_axis: bool = False  # so several inputs of the model cannot share that axis

    def arguments(self, values: Sequence[Tensor]) -> dict[str, object]:
        if isinstance(self.operands, str):
            return {self.operands: list(values), **self.options}
        return {**dict(zip(self.operands, values, strict=True)), **self.options}


@dataclass(frozen=True)
class Movement:
    """A layer that moves data or works on shapes and indices. Nothing is rescaled."""

    move: Callable[..., Sequence[Stack]]  # from a stack for each input to one for each output
    reads_values: bool = True  # False if only the input's shape counts
    under: Callable[[ModelRules], "Movement"] | None = None  # a target's own form of it, where runtimes differ


@dataclass(frozen=True)
class Unknown:
    """A layer that no target can run."""

    reason: str = ""  # empty if the operator itself is unknown


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    index: int
    kind: str  # as the file names it
    inputs: tuple[TensorInfo, ...]  # without weights and other operands that are part of `work`
    outputs: tuple[TensorInfo, ...]
    work: Arithmetic | Movement | Unknown
    refused_on: Mapping[str, str] = field(default_factory=dict)  # by target, what it has that is not supported there

    @property
    def output(self) -> TensorInfo:
        """The first output, which for most layers is the only one."""
        return self.outputs[0]

    @property
    def operator(self) -> str | None:
        """The name of the public operator that the layer calls, if it calls one."""
        return self.work.operator if isinstance(self.work, Arithmetic) else None

    @property
    def depends_on_target(self) -> bool:
        """Whether two targets may give other outputs for the same inputs."""
        return self.work.under is not None if isinstance(self.work, Movement) else self.operator is not None

    def __repr__(self) -> str:
        return f"<Layer {self.index}: {self.kind}>"
