"""Putting transpositions around the nodes that run on their input's axes in another order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...checks import FLOAT32
from ...geometry import TO_NHWC
from .elementwise import SOFTMAX_ALONG_ONE_AXIS, default_softmax_axis
from .nodes import DEQUANTIZE, QUANTIZE, Graph, Node

# ONNX Runtime runs its integer convolutions in NHWC, and leaves their outputs so through these nodes.
_KEEP_THE_LAYOUT = ("Clip", "Concat", "MaxPool", "Pad", "Relu", "Resize", "Slice", "Split", QUANTIZE, DEQUANTIZE)


def _run_transposed(graph: Graph, node: Node, order: Sequence[int], changed: Node) -> None:
    """Replace `node` by `changed`, on its input with the axes in `order`, and transpose the result back."""

    def transposed(name: str) -> str:
        shape = graph.tensors[name].shape
        return graph.new_tensor(name, "transposed", shape=tuple(shape[axis] for axis in order))

    source, result = transposed(node.inputs[0]), transposed(node.output)
    before = Node.of("Transpose", node.inputs[:1], source, perm=list(order))
    after = Node.of("Transpose", [result], node.output, perm=np.argsort(order).tolist())
    graph.replace([node], [before, replace(changed.with_input(0, source), outputs=(result,)), after])
    graph.rearranged.add(node.output)


def move_softmax_axes_last(graph: Graph) -> None:
    """acl_ref's softmax runs along the last axis. The runtime, too, transposes for any other."""
    for node in graph.nodes_of("Softmax", "QLinearSoftmax"):
        opset, rank = node.integer("opset", graph.opset), len(graph.tensors[node.output].shape)
        axis = node.integer("axis", default_softmax_axis(opset) if node.kind == "Softmax" else -1) % rank
        if opset >= SOFTMAX_ALONG_ONE_AXIS and axis != rank - 1:
            order = [*(other for other in range(rank) if other != axis), axis]
            _run_transposed(graph, node, order, node.with_attributes(axis=-1))


def blend_with_channels_last(graph: Graph) -> None:
    """After an integer convolution, a linear Resize of integers runs in NHWC, where it has another kernel."""
    channels_last: set[str] = set()
    for node in graph.in_order():
        keeps_layout = node.kind in _KEEP_THE_LAYOUT or node.kind.startswith("QLinear")
        if node.kind == "QLinearConv" or (keeps_layout and channels_last.intersection(node.inputs)):
            channels_last.update(filter(None, node.outputs))
    for node in graph.nodes_of("Resize"):
        x, y = graph.tensors[node.inputs[0]], graph.tensors[node.output]
        is_linear = node.choice("mode", ("nearest", "linear")) == "linear"
        is_new_height = len(x.shape) == 4 and x.shape[2] != y.shape[2]
        if (
            is_linear
            and is_new_height
            and x.dtype != FLOAT32
            and x.name in channels_last
            and "axes" not in node.attributes
        ):
            order, changed = list(TO_NHWC["NCHW"]), node
            for position, name in enumerate(node.inputs):  # its scales or sizes
                if position and (value := graph.constants.get(name)) is not None and value.shape == (4,):
                    changed = changed.with_input(position, graph.new_constant(name, value[order]))
            _run_transposed(graph, node, order, changed)
