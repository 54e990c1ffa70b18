"""Reading a graph's nodes as layers, in order. Each settles its outputs' shapes, and any constant values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...checks import FLOAT32, Array
from ...choices import TargetName
from ...errors import AclRefError
from ..graph import Layer, Movement, TensorInfo, Unknown, Unsupported, read_only
from ..inference import with_true_shapes
from ..program import Program
from . import elementwise, floats, moving, recurrent, resizing, weighted, windows
from .file import described, fixed_shape
from .nodes import Graph, Node
from .rule import Rule, Site

OWN_TARGET: TargetName = "onnxruntime"  # the target that says what a file means
_RULE_MODULES = (elementwise, floats, moving, recurrent, resizing, weighted, windows)
RULES: dict[str, Rule] = {kind: rule for module in _RULE_MODULES for kind, rule in module.RULES.items()}

_SPARE_CONSTANT_BYTES = 1 << 26  # that loading may compute, besides a multiple of what the file stores
_CONSTANT_GROWTH = 12  # 8-bit weights become floats, and may be rearranged twice
_MOST_SHAPE_VALUES = 64  # in a constant that ONNX's shape inference is shown
_UNKNOWN_SHAPE = "an input whose shape is not known, after a layer that is not supported"


class LayerReader:
    """One pass over a graph. A node can become a layer that runs only if all of it was understood."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.tensors: dict[str, TensorInfo] = {}  # numbered in the order in which they are met
        self.values: dict[str, Array] = dict(graph.constants)
        stored_bytes = sum(value.nbytes for value in self.values.values())
        self._room_for_constants = _SPARE_CONSTANT_BYTES + _CONSTANT_GROWTH * stored_bytes
        for name, info in graph.tensors.items():
            if not graph.producer(name):
                self._note(info)

    def layers(self) -> Iterator[tuple[Node, Layer]]:
        """Each node with its layer, whose index is still 0. By then, `values` has its outputs if they are constant."""
        for node in self._graph.in_order():
            try:
                with np.errstate(all="ignore"):
                    layer = self._understood(node)
                    self._compute_if_constant(layer)
            except Unsupported as reason:
                inputs = tuple(self.tensors[name] for name in node.inputs if name)
                layer = Layer(0, node.kind, inputs, self._guessed_outputs(node), Unknown(str(reason)))
            yield node, replace(layer, outputs=tuple(map(self._note, layer.outputs)))

    def _note(self, info: TensorInfo) -> TensorInfo:
        """Give a tensor the next number, and remember it by its name."""
        self.tensors[info.name] = info._replace(number=len(self.tensors))
        return self.tensors[info.name]

    def _used_outputs(self, node: Node) -> list[str]:
        """The outputs, without optional ones that nothing reads, such as a Dropout's mask."""
        graph = self._graph
        others = [name for name in node.outputs[1:] if name]
        is_used = node.kind == "Split" or any(graph.readers(name) or name in graph.outputs for name in others)
        return [node.output, *others] if is_used else [node.output]

    def _understood(self, node: Node) -> Layer:
        """The layer that a node's rule makes of it. Raises Unsupported if any part of the node is not understood."""
        if node.kind not in RULES:
            raise Unsupported
        rule = RULES[node.kind]
        for name in node.attributes.keys() - rule.attributes.split():
            raise Unsupported(f"an unknown attribute, {name}")
        if rule.most_inputs is not None and len(node.inputs) > rule.most_inputs:
            raise Unsupported(f"{len(node.inputs)} inputs, where it takes at most {rule.most_inputs}")
        for name in filter(None, node.inputs):
            if problem := self.tensors[name].problem:
                raise Unsupported(problem)
        try:
            work, inputs, dtype, quant = rule.read(Site(node, self._graph.opset, self.tensors, self.values))
            # Only a conversion has a per-channel output, whose shape must be known before it is planned.
            first_guess = inputs[0].shape if quant and quant.per_channel else ()
            names = self._used_outputs(node)
            outputs = [TensorInfo(-1 - i, name, first_guess, dtype, quant) for i, name in enumerate(names)]
            return with_true_shapes(Layer(0, node.kind, tuple(inputs), tuple(outputs), work), OWN_TARGET)
        except (AclRefError, ValueError, TypeError) as error:  # from a Quant, or from NumPy about shapes and types
            raise Unsupported(f"operands that it cannot take: {error}") from error

    def _compute_if_constant(self, layer: Layer) -> None:
        """Add a layer's outputs to `values`, if they follow from constants and shapes and there is room for them."""
        reads_values = not isinstance(layer.work, Movement) or layer.work.reads_values
        size = sum(info.size * info.dtype.itemsize for info in layer.outputs)
        if size > self._room_for_constants or (reads_values and any(i.name not in self.values for i in layer.inputs)):
            return
        inputs = {info.number: self.values[info.name] if reads_values else info.placeholder() for info in layer.inputs}
        program = Program([layer], layer.outputs, inputs, OWN_TARGET)
        if program.refusals:
            return
        results = program.run({})
        self._room_for_constants -= size
        self.values |= {info.name: read_only(results[info.number][0, ...].copy()) for info in layer.outputs}

    def _guessed_outputs(self, node: Node) -> tuple[TensorInfo, ...]:
        """The outputs of a node that cannot run, so that later layers can go on from a dump of them."""
        inferred = self._inferred_outputs(node)
        return tuple(
            inferred.get(name)
            or self._graph.tensors.get(name)
            or TensorInfo(0, name, (), FLOAT32, None, _UNKNOWN_SHAPE)
            for name in self._used_outputs(node)
        )

    def _inferred_outputs(self, node: Node) -> dict[str, TensorInfo]:
        """Those outputs whose types and shapes ONNX's own definition of the operator gives."""
        inputs = [self.tensors[name] for name in node.inputs if name]
        if node.kind in RULES and node.attributes.keys() - RULES[node.kind].attributes.split():
            known = RULES[node.kind].attributes.split()
            node = replace(node, attributes={name: value for name, value in node.attributes.items() if name in known})
        if node.domain or any(info.problem for info in inputs):
            return {}
        types = {
            info.name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(info.dtype), info.shape)
            for info in inputs
        }
        small = (info.name for info in inputs if info.name in self.values and info.size <= _MOST_SHAPE_VALUES)
        data = {name: numpy_helper.from_array(self.values[name]) for name in small}
        with suppress(Exception):  # it has many kinds of error, and any of them just means that it cannot tell
            schema = onnx.defs.get_schema(node.op_type, self._graph.opset)
            opsets = [helper.make_opsetid("", self._graph.opset)]
            found = onnx.shape_inference.infer_node_outputs(schema, node.as_proto(), types, data, opset_imports=opsets)
            shapes = {name: fixed_shape(value_type) for name, value_type in found.items()}
            return {
                name: described(name, found[name].tensor_type.elem_type, shape)
                for name, shape in shapes.items()
                if shape is not None
            }
        return {}
