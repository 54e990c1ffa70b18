"""What a model is made of, whatever file it came from: tensors, and the layers between them."""

from __future__ import annotations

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
from ..targets.target import Target

MAX_TENSOR_ELEMENTS = 2**28
MAX_RANK = 8

# The values of one tensor for several inputs of the model, along an extra first axis.
Stack: TypeAlias = Array
# The tensors whose values are known, by tensor number. A stack of one, such as a constant, serves for every input.
Stacks: TypeAlias = dict[int, Stack]


class Unsupported(Exception):
    """A layer cannot run. The message is what it has that is not supported, as in "shuffled weights"."""


def require_modest(shape: Shape) -> None:
    """Raise Unsupported if the shape has a negative length, or too many axes or elements."""
    if len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(n or 1 for n in shape) > MAX_TENSOR_ELEMENTS:
        limits = f"{MAX_RANK} axes and {MAX_TENSOR_ELEMENTS:,} elements"
        raise Unsupported(f"a tensor of shape {shape[: MAX_RANK + 1]}; the limits are {limits}")


def read_only(constant: Array) -> Array:
    """Make the array read-only and return it. Users get constants through a `Call`, and must not change them."""
    constant.flags.writeable = False
    return constant


class TensorInfo(NamedTuple):
    """What a model says of one tensor, apart from its values."""

    number: int  # its place in the file's list of tensors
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
        """The shape that follows n in a batch of n values: the tensor's, without a first axis of length 1."""
        return self.shape[1:] if self.shape[:1] == (1,) else self.shape

    def batch(self, count: int) -> TensorInfo:
        """Describe `count` values of this tensor as one tensor, with `count` as its first axis."""
        quant = self.quant
        # If that axis is a new one, the channels of a per-channel quantization move back by one.
        if quant and quant.per_channel and self.shape_in_batch == self.shape:
            quant = quant.of_channels(np.arange(quant.scale.size), quant.channel_axis(self.shape) + 1)
        return self._replace(shape=(count, *self.shape_in_batch), quant=quant)

    def placeholder(self) -> Array:
        """Zeros of this shape and type that take no memory, for checks that do not read values."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def holding(self, data: Array) -> Tensor:
        """Wrap `data` in a QTensor with this tensor's quantization, or return it as it is if there is none."""
        return data if self.quant is None else QTensor(data, self.quant)

    def checked(self, name: str, value: object) -> Array:
        """Check that a user's array has this tensor's shape and type, and return a copy.

        NumPy's default types, int64 and float64, are converted. `name` is what an error calls the array.
        """
        array = self._typed(name, value)
        if array.shape != self.shape:
            raise bad_value(f"{name}.shape", array.shape, f"the model's, {self.shape}")
        return self.converted(name, array)

    def stack(self, name: str, value: object) -> Array:
        """Check the shape and type of a user's batch of this tensor, and view it as a stack without reading it."""
        array = self.batch(0)._typed(name, value)
        if array.ndim == 0 or array.shape[1:] not in (self.shape_in_batch, self.shape):
            allowed = ", ".join(map(str, ("n", *self.shape_in_batch)))
            raise bad_value(f"{name}.shape", array.shape, f"({allowed}), for n inputs of shape {self.shape}")
        return array if array.shape[1:] == self.shape else array[:, np.newaxis]

    def _typed(self, name: str, value: object) -> Array:
        """View a user's value as an array, after checking its type and quantization but not its shape."""
        if self.problem:
            raise bad_value(name, self.problem, "a tensor of a supported type and size")
        if isinstance(value, QTensor) and value.quant != self.quant:
            raise bad_value(f"{name}.quant", value.quant, f"the model's, {self.quant}")
        is_ready = isinstance(value, QTensor | np.ndarray | np.bool) or self.dtype == bool
        array = np.asarray(value) if is_ready else checks.numbers(name, value)
        default_kinds = {"f": "f", "b": ""}.get(self.dtype.kind, "iu")
        is_default = array.itemsize == 8 and array.dtype.kind in default_kinds
        if array.dtype.newbyteorder("=") != self.dtype and not is_default:
            quantized = f", quantized as {self.quant}" if self.quant else ""
            raise bad_type(f"{name}.dtype", array.dtype.name, f"{self.dtype}{quantized}")
        return array

    def converted(self, name: str, array: Array) -> Array:
        """Copy the array into this tensor's type. An integer that does not fit is an error."""
        if self.dtype.kind in "iu":
            checks.integers(name, array, self.dtype)
        with np.errstate(over="ignore"):
            return array.astype(self.dtype, order="C")


class Variable(NamedTuple):
    """One piece of a model's state. Layers are pure functions: they read one tensor of it, and give another."""

    start: TensorInfo  # holds its value when a frame starts
    end: TensorInfo  # holds its value when the frame ends, which the next frame starts with
    initial: Array  # its value before the first frame


@dataclass(frozen=True)
class Arithmetic:
    """The work of a layer that is one call of a public operator, so that its result depends on the target."""

    operator: str
    operands: tuple[str, ...] | str  # the argument that each input is, or the one that takes them all as a list
    options: Mapping[str, object] = field(default_factory=dict)  # the other arguments
    operand_shape: Shape | None = None  # what the first input is reshaped to before the call
    output_shape: Shape | None = None  # what the result is reshaped to
    mixes_first_axis: bool = False  # True if several inputs of the model cannot be laid along that axis
    has_run_time_weights: bool = False  # True if weights or a bias are among the inputs, so no plan can be reused

    def arguments(self, values: Sequence[Tensor]) -> dict[str, object]:
        """All the operator's arguments by name, given the values of the layer's inputs."""
        if isinstance(self.operands, str):
            return {self.operands: list(values), **self.options}
        return {**dict(zip(self.operands, values, strict=True)), **self.options}


@dataclass(frozen=True)
class Movement:
    """The work of a layer that is a plain NumPy function. Most only move or compare data, or work on shapes."""

    move: Callable[..., Sequence[Stack]]  # from a stack for each input to a stack for each result
    reads_values: bool = True  # False if only the input's shape counts
    under: Callable[[ModelRules], Movement] | None = None  # gives a target's own version, where runtimes differ
    computes: bool = False  # True if it rounds, so that a comparison's tolerance applies to it
    # For float arithmetic whose order a runtime may choose: from the input stacks to each element's allowed error.
    bound: Callable[..., Stack] | None = None
    # If a runtime leaves some outputs' elements as it found them: from the output stacks to masks of the written ones.
    written: Callable[..., Sequence[Stack]] | None = None
    # For a layer with state: like `move`, but for a stack of consecutive frames and the state before the first.
    over_frames: Callable[..., Sequence[Stack]] | None = None


class Cell(NamedTuple):
    """The small graph of layers that a recurrent layer runs once for each time step."""

    input: TensorInfo
    layers: Sequence[Layer]
    output: TensorInfo
    state: Sequence[Variable]


@dataclass(frozen=True)
class Recurrence:
    """The work of a layer that runs a cell for each time step, as an LSTM does.

    The layer's first input is the sequence. Its other inputs are the cell's state, in the cell's order.
    """

    cell_for: Callable[[Target], Cell]  # raises Unsupported for a target that cannot run the layer
    time_axis: int | None  # of the input and the output; None if the whole input is one time step
    output_shape: Shape


@dataclass(frozen=True)
class Unknown:
    """Stands for the work of a layer that cannot run."""

    reason: str = ""  # empty if the operator itself is unknown


Work: TypeAlias = Arithmetic | Movement | Recurrence | Unknown


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    """One operator of a model's file, with the tensors that it reads and writes."""

    index: int
    kind: str  # as the file names it
    inputs: tuple[TensorInfo, ...]  # without weights and other operands that are part of `work`
    outputs: tuple[TensorInfo, ...]  # empty for a layer that only names or sets a variable
    work: Work
    refused_on: Mapping[str, str] = field(default_factory=dict)  # by target, what it has that is not supported there
    state_outputs: tuple[TensorInfo, ...] = ()  # the new values of the variables that it changes

    @property
    def output(self) -> TensorInfo:
        """The first output, which for most layers is the only one."""
        return self.outputs[0]

    @property
    def results(self) -> tuple[TensorInfo, ...]:
        """Every tensor that the layer writes: its outputs, and then its state outputs."""
        return self.outputs + self.state_outputs

    @property
    def operator(self) -> str | None:
        """The name of the public operator that the layer calls, if it is one call of one."""
        return self.work.operator if isinstance(self.work, Arithmetic) else None

    @property
    def only_moves_data(self) -> bool:
        """Whether the layer rounds nothing, so that any correct runtime gives exactly its output."""
        return isinstance(self.work, Movement) and not self.work.computes

    @property
    def depends_on_target(self) -> bool:
        """Whether two targets may give other outputs for the same inputs."""
        if isinstance(self.work, Movement):
            return self.work.under is not None
        return not isinstance(self.work, Unknown)

    def __repr__(self) -> str:
        return f"<Layer {self.index}: {self.kind}>"
