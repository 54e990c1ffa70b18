"""What a rule is: a function that reads one kind of node as the work of a layer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...checks import FLOAT32, FLOAT32_MIN_NORMAL, Array, Dtype
from ...formats import DataType, PreparedTensor, Quant
from ..graph import Arithmetic, Movement, TensorInfo, Unsupported
from .nodes import Node

_QUANTIZED_TYPES = {
    np.dtype(np.uint8): DataType.QASYMM8,
    np.dtype(np.int8): DataType.QASYMM8_SIGNED,
    np.dtype(np.uint16): DataType.QASYMM16,
    np.dtype(np.int16): DataType.QASYMM16_SIGNED,
}


class Reading(NamedTuple):
    """What a rule makes of a node."""

    work: Arithmetic | Movement
    inputs: Sequence[TensorInfo]  # those that the work takes; the others are part of it
    dtype: Dtype  # of the outputs
    quant: Quant | None = None  # of the outputs


def like_input(work: Arithmetic | Movement, x: TensorInfo, *others: TensorInfo) -> Reading:
    """A reading whose output has the type of its first input, and its quantization unless that is per channel."""
    return Reading(work, [x, *others], x.dtype, None if x.quant and x.quant.per_channel else x.quant)


def quant_of(dtype: Dtype, scale: Array, zero_point: Array, axis: int | None = None) -> Quant:
    """ONNX's scale and zero point as a Quant. Without an `axis`, each must be one number."""
    if dtype not in _QUANTIZED_TYPES or scale.dtype != FLOAT32 or zero_point.dtype != dtype:
        raise Unsupported(f"{dtype} values with a {scale.dtype} scale and a {zero_point.dtype} zero point")
    data_type = _QUANTIZED_TYPES[dtype]
    if scale.size == 1 == zero_point.size:
        is_symmetric_int16 = dtype == np.int16 and not zero_point.any()
        return Quant(DataType.QSYMM16 if is_symmetric_int16 else data_type, scale.item(), zero_point.item())
    if axis is None:
        raise Unsupported("a scale or a zero point for each channel, where it takes one for the whole tensor")
    channels = max(scale.size, zero_point.size)
    scales, offsets = (np.resize(v, channels) if v.size == 1 else v.ravel() for v in (scale, zero_point))
    if dtype == np.int8 and not offsets.any():
        return Quant(DataType.QSYMM8_PER_CHANNEL, scales, axis=axis)  # which every target takes
    return Quant(data_type, scales, offsets, axis=axis)


@dataclass(frozen=True)
class Site:
    """A node as its rule sees it: with the shapes and types of its inputs, and the values of the constant ones.

    A method raises Unsupported if the input that it is asked for is missing, or is not of the kind that it promises.
    """

    node: Node
    opset: int
    tensors: Mapping[str, TensorInfo]
    values: Mapping[str, Array]  # of the tensors that are constant

    def has(self, position: int) -> bool:
        """Whether the node has an input at `position`."""
        return bool(self.node.input(position))

    def is_constant(self, position: int) -> bool:
        """Whether the node's input at `position` is known before the model runs."""
        return self.node.input(position) in self.values

    def input(self, position: int = 0) -> TensorInfo:
        """The description of an input that the node must have."""
        if not self.has(position):
            raise Unsupported(f"no input {position}")
        return self.tensors[self.node.inputs[position]]

    def inputs(self) -> list[TensorInfo]:
        """All the inputs, which must be at least one, and of one type."""
        inputs = [self.input(position) for position in range(max(len(self.node.inputs), 1))]
        if len({info.dtype for info in inputs}) > 1:
            raise Unsupported("inputs of different types")
        return inputs

    def floats(self, position: int = 0) -> TensorInfo:
        """An input that must be float32."""
        if (info := self.input(position)).dtype != FLOAT32:
            raise Unsupported(f"an input of type {info.dtype}")
        return info

    def constant(self, position: int) -> Array:
        """The values of an input that must be constant."""
        name = self.input(position).name
        if name not in self.values:
            raise Unsupported(f"an input that is not constant, {name}")
        return self.values[name]

    def float_constant(self, position: int) -> Array:
        """The values of an input that must be a float32 constant."""
        self.floats(position)
        return self.constant(position)

    def number(self, position: int, default: float) -> float:
        """An optional input that is one constant number."""
        if self.has(position) and self.constant(position).size != 1:
            raise Unsupported(f"an input {position} that is not one number")
        return self.constant(position).item() if self.has(position) else default

    def integers(self, position: int, attribute: str = "") -> list[int]:
        """A constant list of integers: an input or, as in older opsets, an attribute. Empty if the node has neither."""
        if not self.has(position):
            return self.node.integers(attribute)
        if (values := self.constant(position)).dtype.kind != "i" or values.ndim > 1:
            raise Unsupported(f"an input {position} that is not a list of integers")
        return [int(value) for value in values.ravel()]

    def zero_point(self, position: int, dtype: Dtype) -> Array:
        """An optional zero point, which is 0 by default."""
        return self.constant(position) if self.has(position) else np.zeros((), dtype)

    def quant(self, position: int, dtype: Dtype) -> Quant:
        """The quantization of a whole tensor, whose scale is the input at `position` and whose zero point follows."""
        return quant_of(dtype, self.constant(position), self.zero_point(position + 1, dtype))

    def quantized(self, position: int = 0) -> TensorInfo:
        """An input with the quantization that the two inputs after it give. ONNX states that at each use."""
        info = self.input(position)
        return info._replace(quant=self.quant(position + 1, info.dtype))

    def stored(self, position: int = 0) -> TensorInfo:
        """An input that may be floats or stored integers. Integers with no quantization of their own get scale 1."""
        info = self.input(position)
        if info.dtype == FLOAT32 or (info.quant and not info.quant.per_channel):
            return info
        return info._replace(quant=quant_of(info.dtype, np.ones((), FLOAT32), np.zeros((), info.dtype)))

    def weights(self, position: int, arranged: Array) -> PreparedTensor:
        """The constant at `position`, rearranged with its output channels first, and with the quantization after it."""
        scale = self.constant(position + 1)
        # A dead channel may have scale 0, or a subnormal one. The smallest normal scale gives the same outputs.
        scale = np.where((scale >= 0) & (scale < FLOAT32_MIN_NORMAL), FLOAT32_MIN_NORMAL, scale).astype(scale.dtype)
        zero_point = self.zero_point(position + 2, arranged.dtype)
        return PreparedTensor(arranged, quant_of(arranged.dtype, scale, zero_point, axis=0))


def axis_in(axis: int, rank: int) -> int:
    """An axis that may count from the end, as one that counts from 0."""
    if not -rank <= axis < rank:
        raise Unsupported(f"axis {axis} of a tensor with {rank} axes")
    return axis % rank


def axes_in(axes: Sequence[int], rank: int) -> list[int]:
    """`axis_in` for several axes, which must all differ."""
    found = [axis_in(axis, rank) for axis in axes]
    if len(set(found)) < len(found):
        raise Unsupported(f"an axis that is named twice, in {list(axes)}")
    return found


class Rule(NamedTuple):
    """How to read one kind of node, and the inputs and attributes that such a node may have."""

    read: Callable[[Site], Reading]
    most_inputs: int | None = 1  # None for any number
    attributes: str = ""  # the names of all that it understands, with spaces between them
