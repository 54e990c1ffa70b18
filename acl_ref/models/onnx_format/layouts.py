"""Rewriting the nodes whose results depend on the order in which the runtime holds their input's axes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...geometry import TO_NHWC
from ...operators.common.pairwise import is_constant_in_runs
from .channels_last import blends_integers, nodes_in_nhwc
from .elementwise import SOFTMAX_ALONG_ONE_AXIS, default_softmax_axis
from .nodes import Graph, Node

_NHWC = TO_NHWC["NCHW"]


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


def _blend_with_channels_last(graph: Graph, node: Node) -> None:
    """Run a linear Resize of integers in NHWC, where the runtime has another kernel for it."""
    x, y = graph.tensors[node.inputs[0]], graph.tensors[node.output]
    if x.shape[2:] == y.shape[2:] or x.shape[1] != y.shape[1]:
        return
    if axes := node.integers("axes"):
        changed = node.with_attributes(axes=[_NHWC.index(axis % 4) for axis in axes])
    else:
        changed = node
        for position, name in enumerate(node.inputs):  # its scales or sizes
            if position and (value := graph.constants.get(name)) is not None and value.shape == (4,):
                changed = changed.with_input(position, graph.new_constant(name, value[list(_NHWC)]))
    _run_transposed(graph, node, _NHWC, changed)


def _add_with_channels_last(graph: Graph, node: Node) -> None:
    """Give a QLinearAdd's operands the places that they have in NHWC, since its rounding depends on that.

    The kernel exchanges its operands if the first is broadcast along the last axis, which is another one in NHWC.
    """
    operands = [node.inputs[:3], node.inputs[3:6]]  # each with its scale and zero point
    shapes = [graph.tensors[name].shape or (1,) for name, *_ in operands]
    images = [(1, 1, 1, *shape)[-4:] for shape in shapes]
    exchanges = is_constant_in_runs(*(tuple(image[axis] for axis in _NHWC) for image in images))
    if exchanges == is_constant_in_runs(*shapes):
        return
    if exchanges:
        operands, shapes = operands[::-1], shapes[::-1]
    changed, added = replace(node, inputs=(*operands[0], *operands[1], *node.inputs[6:])), []
    if is_constant_in_runs(*shapes):  # which a first operand of the full shape prevents
        first, full_shape = changed.inputs[0], graph.tensors[node.output].shape
        lengths = graph.new_constant(f"{node.output}_shape", np.array(full_shape, np.int64))
        added = [Node.of("Expand", (first, lengths), graph.new_tensor(first, "expanded", shape=full_shape))]
        changed = changed.with_input(0, added[0].output)
    graph.replace([node], [*added, changed])
    graph.rearranged.add(node.output)


def follow_channels_last(graph: Graph) -> None:
    """Rewrite the nodes that the runtime runs in NHWC and that give other results there."""
    for node in nodes_in_nhwc(graph):
        if blends_integers(graph, node):
            _blend_with_channels_last(graph, node)
        elif node.kind == "QLinearAdd" and len(node.inputs) > 6:
            _add_with_channels_last(graph, node)
