"""The QuantizeLinear and DequantizeLinear nodes around other nodes: finding them, and making new ones."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...checks import FLOAT32, Array, Dtype
from ...geometry import Shape
from .nodes import DEQUANTIZE, QUANTIZE, Graph, Node


class Conversion(NamedTuple):
    """A QuantizeLinear or DequantizeLinear that was understood. Its scale and zero point are then constants."""

    node: Node
    scale: Array
    zero_point: Array  # of the stored type
    is_fixed: bool  # False if a user of the runtime may feed another scale or zero point

    @property
    def stored(self) -> str:
        """The name of the integer tensor: the output of a QuantizeLinear, or the input of a DequantizeLinear."""
        return self.node.output if self.node.kind == QUANTIZE else self.node.inputs[0]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the scale and the zero point."""
        return self.node.inputs[1:]

    @property
    def is_per_tensor(self) -> bool:
        return self.scale.size == 1

    @property
    def is_fixed_per_tensor(self) -> bool:
        """Whether the runtime knows in advance the one scale and zero point of the whole tensor."""
        return self.is_per_tensor and self.is_fixed

    @property
    def is_of_bytes(self) -> bool:
        """Whether the stored type has 8 bits."""
        return self.zero_point.dtype.itemsize == 1

    def is_per_tensor_or_along(self, axis: int, rank: int) -> bool:
        """Whether it has one scale, or one for each index of `axis` in a tensor with `rank` axes."""
        return self.is_per_tensor or self.node.integer("axis", 1) in (axis, axis - rank)

    def equals(self, other: "Conversion") -> bool:
        """Whether both have one and the same type, scale and zero point for the whole tensor."""
        same_values = np.all(self.scale.flat[0] == other.scale) and np.all(self.zero_point.flat[0] == other.zero_point)
        same_type = self.zero_point.dtype == other.zero_point.dtype
        return bool(self.is_fixed_per_tensor and other.is_fixed_per_tensor and same_type and same_values)


def conversion(graph: Graph, node: Node | None) -> Conversion | None:
    """A node as a Conversion. None for no node, for one of another kind, and for one that was not understood."""
    if node is None or node.kind not in (QUANTIZE, DEQUANTIZE) or node.output in graph.unsupported:
        return None
    scale, zero_point = (graph.constants.get(node.input(position)) for position in (1, 2))
    if scale is None or zero_point is None:
        return None
    return Conversion(node, scale, zero_point, graph.overridable.isdisjoint(node.inputs[1:]))


def dequantizing(graph: Graph, name: str) -> Conversion | None:
    """The DequantizeLinear that writes a tensor, if one does."""
    return conversion(graph, graph.producer(name, DEQUANTIZE))


def quantizing(graph: Graph, name: str) -> Conversion | None:
    """The QuantizeLinear that is the only use of a tensor, if one is."""
    return conversion(graph, graph.only_reader(name, QUANTIZE))


def state_zero_points(graph: Graph) -> None:
    """Give each conversion that leaves its zero point out a constant one of 0, so that all have the same inputs."""

    @cache
    def zeros(shape: Shape, dtype: Dtype) -> str:
        return graph.new_constant("zero_point", np.zeros(shape, dtype))

    for node in graph.nodes_of(QUANTIZE, DEQUANTIZE):
        if not node.input(2) and node.input(1) in graph.constants:
            stored = graph.tensors[node.output if node.kind == QUANTIZE else node.inputs[0]]
            graph.replace([node], [node.with_input(2, zeros(graph.constants[node.inputs[1]].shape, stored.dtype))])


def round_trip(graph: Graph, source: str, result: str, like: Conversion) -> tuple[Node, Node]:
    """New nodes that quantize the tensor `source` as `like` does, and dequantize it again into `result`."""
    stored = graph.new_tensor(result, "quantized", like.zero_point.dtype)
    quantize = Node.of(QUANTIZE, (source, *like.parameters), stored)
    return quantize, Node.of(DEQUANTIZE, (stored, *like.parameters), result)


def dequantized_constant(graph: Graph, like: str, stored: Array, scale: Array, zero_point: Array) -> Node:
    """A new DequantizeLinear of constants, along axis 0 if it has several scales. Its output is named after `like`."""
    names = [
        graph.new_constant(f"{like}_{role}", v)
        for role, v in (("stored", stored), ("scale", scale), ("zero", zero_point))
    ]
    return Node.of(DEQUANTIZE, names, graph.new_tensor(like, "dequantized", FLOAT32), axis=0)
