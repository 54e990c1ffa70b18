"""An ONNX graph that can be edited. As in the file, a tensor is known by its name, and a node is one operator."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
from numpy.typing import ArrayLike
from onnx import AttributeProto, NodeProto, helper

from ...backends.onnx_layers.builder import MICROSOFT
from ...checks import Array, Dtype
from ...errors import BadFileError
from ...geometry import Shape
from ..graph import TensorInfo, Unsupported, read_only

QUANTIZE, DEQUANTIZE = "QuantizeLinear", "DequantizeLinear"
# ONNX Runtime's own operators, which are in its domain and not in the standard one.
_MICROSOFT_KINDS = (
    "MatMulIntegerToFloat",
    "QGemm",
    "QLinearAdd",
    "QLinearAveragePool",
    "QLinearConcat",
    "QLinearGlobalAveragePool",
    "QLinearLeakyRelu",
    "QLinearMul",
    "QLinearSigmoid",
    "QLinearSoftmax",
    "QLinearWhere",
)
_IN_BOTH_DOMAINS = (QUANTIZE, DEQUANTIZE, "QLinearConv", "Gelu")


@dataclass(frozen=True, eq=False)
class Node:
    """One operator. An optional input or output that is left out has the empty name."""

    op_type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, AttributeProto] = field(default_factory=dict)
    domain: str = ""

    @staticmethod
    def of(kind: str, inputs: Iterable[str], output: str, **attributes: object) -> "Node":
        """A new node, in the domain that has its operator. ONNX Runtime's own conversions serve in every opset."""
        domain = MICROSOFT if kind in (*_MICROSOFT_KINDS, QUANTIZE, DEQUANTIZE) else ""
        return Node(kind, tuple(inputs), (output,), {}, domain).with_attributes(**attributes)

    @property
    def kind(self) -> str:
        """The operator's name. That of an operator from a foreign domain starts with the domain."""
        is_known = not self.domain or (self.domain == MICROSOFT and self.op_type in _MICROSOFT_KINDS + _IN_BOTH_DOMAINS)
        return self.op_type if is_known else f"{self.domain}.{self.op_type}"

    @property
    def output(self) -> str:
        """The name of the first output."""
        return self.outputs[0]

    def input(self, position: int) -> str:
        """The name of an input, which is empty if the node lacks it."""
        return self.inputs[position] if position < len(self.inputs) else ""

    def with_input(self, position: int, name: str) -> "Node":
        """A copy of the node with another input at `position`."""
        inputs = [*self.inputs, *[""] * (position + 1 - len(self.inputs))]
        inputs[position] = name
        return replace(self, inputs=tuple(inputs))

    def with_attributes(self, **values: object) -> "Node":
        """A copy of the node with these attributes added or replaced."""
        added = {name: helper.make_attribute(name, value) for name, value in values.items()}
        return replace(self, attributes={**self.attributes, **added})

    def _attribute(self, name: str, attribute_type: int) -> AttributeProto | None:
        """An attribute, after checking its type, or None if the node lacks it."""
        attribute = self.attributes.get(name)
        if attribute is not None and attribute.type != attribute_type:
            raise Unsupported(f"an attribute {name} of the wrong type")
        return attribute

    def integer(self, name: str, default: int | None = None) -> int:
        """An attribute that is one integer. Without a default, the node must have it."""
        if (attribute := self._attribute(name, AttributeProto.INT)) is not None:
            return int(attribute.i)
        if default is None:
            raise Unsupported(f"no attribute {name}")
        return default

    def integers(self, name: str, default: Iterable[int] = ()) -> list[int]:
        """An attribute that is a list of integers."""
        attribute = self._attribute(name, AttributeProto.INTS)
        return list(default if attribute is None else attribute.ints)

    def real(self, name: str, default: float) -> np.float32:
        """An attribute that is one float."""
        attribute = self._attribute(name, AttributeProto.FLOAT)
        return np.float32(default if attribute is None else attribute.f)

    def choice(self, name: str, supported: Sequence[str]) -> str:
        """An attribute that is one of some names, of which the first is its default."""
        attribute = self._attribute(name, AttributeProto.STRING)
        value = supported[0] if attribute is None else attribute.s.decode("utf-8", "replace")
        if value not in supported:
            raise Unsupported(f"{name} {value[:40]!r}")
        return value

    def as_proto(self) -> NodeProto:
        """The node as an ONNX file stores it."""
        proto = helper.make_node(self.op_type, self.inputs, self.outputs, domain=self.domain)
        proto.attribute.extend(self.attributes.values())
        return proto


class Graph:
    """Nodes, and what is known of the tensors between them."""

    def __init__(self, inputs: Sequence[TensorInfo], outputs: Sequence[str], opset: int) -> None:
        self.inputs, self.outputs, self.opset = inputs, outputs, opset
        self.constants: dict[str, Array] = {}
        self.tensors = {info.name: info for info in inputs}  # at first, only those that the file describes
        self.unsupported: set[str] = set()  # the first outputs of the nodes that were not understood
        self.rearranged: set[str] = set()  # the outputs of the nodes that were given transposed inputs
        # acl_ref knows more than the runtime does while it optimizes. These say what the runtime cannot count on.
        self.overridable: set[str] = set()  # the constants that a user of the runtime may feed other values for
        self.open_shapes: set[str] = set()  # the tensors whose shapes the file leaves open
        self.measured: set[str] = set()  # the tensors that a Shape node still reads, in the runtime's graph
        self.edits = 0  # how many changes were made
        self._places: dict[Node, int] = {}  # where each node stands in the file, or the one that it replaced did
        self._producers: dict[str, Node] = {}
        self._readers: defaultdict[str, list[Node]] = defaultdict(list)
        self._serials = count()

    def producer(self, name: str, *kinds: str) -> Node | None:
        """The node that writes a tensor, if there is one and, where `kinds` are given, it is of one of them."""
        node = self._producers.get(name)
        return node if node and (not kinds or node.kind in kinds) else None

    def readers(self, name: str) -> list[Node]:
        """The nodes that read a tensor. One that reads it twice is listed twice."""
        return list(self._readers[name])

    def only_reader(self, name: str, *kinds: str) -> Node | None:
        """Like `producer`, for the one node that reads a tensor which nothing else needs."""
        readers = self._readers[name]
        if len(readers) != 1 or name in self.outputs or name in self.measured:
            return None
        return readers[0] if not kinds or readers[0].kind in kinds else None

    def add(self, node: Node, place: int) -> None:
        """Add a node. `place` is its position in the file, which orders the layers."""
        self._places[node] = place
        for name in filter(None, node.outputs):
            if name in self._producers:
                raise BadFileError(f"two nodes write the tensor {name}")
            self._producers[name] = node
        for name in filter(None, node.inputs):
            self._readers[name].append(node)

    def replace(self, old: Sequence[Node], new: Iterable[Node] = ()) -> None:
        """Remove the `old` nodes, and put the `new` ones where the first of them stood."""
        place = self._places[old[0]]
        self.edits += 1
        for node in old:
            del self._places[node]
            for name in filter(None, node.outputs):
                del self._producers[name]
            for name in filter(None, node.inputs):
                self._readers[name].remove(node)
        for node in new:
            self.add(node, place)

    def bypass(self, node: Node, source: str) -> None:
        """Remove a node whose output equals the tensor `source`, and let its readers read that."""
        for reader in dict.fromkeys(self.readers(node.output)):
            inputs = tuple(source if name == node.output else name for name in reader.inputs)
            self.replace([reader], [replace(reader, inputs=inputs)])
        self.replace([node])
        if node.output in self.measured:
            self.measured.add(source)

    def fixed(self, name: str) -> Array | None:
        """A tensor's values if the runtime, too, takes it as a constant, and otherwise None."""
        return None if name in self.overridable else self.constants.get(name)

    def _unused_name(self, stem: str) -> str:
        """`stem`, with a number after it if a tensor already has that name."""
        name = stem
        while name in self.tensors or name in self.constants or name in self._producers:
            name = f"{stem}_{next(self._serials)}"
        return name

    def new_constant(self, stem: str, value: ArrayLike) -> str:
        """Add a constant, and return its name."""
        name = self._unused_name(stem)
        self.constants[name] = array = read_only(np.array(value))
        self.tensors[name] = TensorInfo(0, name, array.shape, array.dtype, None)
        return name

    def new_tensor(self, like: str, suffix: str, dtype: Dtype | None = None, shape: Shape | None = None) -> str:
        """Describe a new tensor that is like another, but for its type or its shape, and return its name."""
        info, name = self.tensors[like], self._unused_name(f"{like}_{suffix}")
        shape = info.shape if shape is None else shape
        self.tensors[name] = info._replace(name=name, dtype=dtype or info.dtype, shape=shape, quant=None)
        return name

    def in_order(self) -> list[Node]:
        """The nodes in the file's order, except that each comes after those whose outputs it reads."""
        serials = {node: serial for serial, node in enumerate(self._places)}
        waiting = {node: sum(name in self._producers for name in node.inputs) for node in self._places}
        ready = sorted((self._places[node], serials[node], node) for node, inputs in waiting.items() if not inputs)
        ordered = []
        while ready:
            ordered.append(heapq.heappop(ready)[-1])
            for reader in (reader for name in filter(None, ordered[-1].outputs) for reader in self._readers[name]):
                waiting[reader] -= 1
                if not waiting[reader]:
                    heapq.heappush(ready, (self._places[reader], serials[reader], reader))
        if len(ordered) < len(waiting):
            stuck = next(node for node, inputs in waiting.items() if inputs)
            raise BadFileError(f"the nodes form a cycle, before or at the {stuck.kind} that writes {stuck.output}")
        return ordered

    def nodes_of(self, *kinds: str) -> Iterable[Node]:
        """The understood nodes of some kinds, in order. Each is given as it stands after any edits meanwhile."""
        for output in [node.output for node in self.in_order() if node.kind in kinds]:
            if output not in self.unsupported and (node := self.producer(output, *kinds)):
                yield node
