"""What ONNX Runtime does to a graph before it looks for integer layers. That decides which ones it finds."""

import math
from dataclasses import replace

import numpy as np

from ...checks import FLOAT32, Array
from .conversions import conversion, dequantizing, quantizing
from .nodes import DEQUANTIZE, QUANTIZE, Graph, Node

_NEUTRAL_OPERANDS = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}


def _unchanged_input(graph: Graph, node: Node) -> str | None:
    """The input that a node passes on as it is, if it does nothing else."""
    output, candidates = graph.tensors[node.output], node.inputs[:1]
    if node.kind in _NEUTRAL_OPERANDS:
        orders = [node.inputs, node.inputs[::-1]] if node.kind in ("Add", "Mul") else [node.inputs]
        operands = {name: graph.constants.get(other, np.zeros(0)) for name, other in orders}
        candidates = tuple(name for name, v in operands.items() if v.size == 1 and v == _NEUTRAL_OPERANDS[node.kind])
    inputs = (graph.tensors[name] for name in candidates)
    return next((x.name for x in inputs if x.shape == output.shape and x.dtype == output.dtype), None)


def remove_idle_nodes(graph: Graph) -> None:
    """Remove the nodes that do nothing, such as an Identity, a Cast to the same type, or a multiplication by 1."""
    for node in graph.nodes_of("Identity", "Dropout", "Cast", "Expand", *_NEUTRAL_OPERANDS):
        if node.output not in graph.outputs and (source := _unchanged_input(graph, node)):
            graph.bypass(node, source)


def merge_repeated_quantizations(graph: Graph) -> None:
    """Keep one of the QuantizeLinear nodes that have the same input, the same zero point tensor and an equal scale."""
    kept: dict[tuple[str, str, bytes], str] = {}
    for node in graph.nodes_of(QUANTIZE):
        if (found := conversion(graph, node)) and found.is_fixed_per_tensor:
            first = kept.setdefault((node.inputs[0], node.inputs[2], found.scale.tobytes()), node.output)
            if first != node.output and node.output not in graph.outputs:
                graph.bypass(node, first)


def merge_double_conversions(graph: Graph) -> None:
    """Make quantize, dequantize, quantize, dequantize into one pair, whose range is what the two ranges share."""
    for node in graph.nodes_of(QUANTIZE):
        first, middle = conversion(graph, node), conversion(graph, graph.only_reader(node.output, DEQUANTIZE))
        second = middle and quantizing(graph, middle.node.output)
        if not (first and middle and second and middle.equals(first)) or second.stored in graph.outputs:
            continue
        lasts = [conversion(graph, reader) for reader in graph.readers(second.stored)]
        ends = [last.node for last in lasts if last and last.node.kind == DEQUANTIZE and last.equals(second)]
        if not ends or len(ends) < len(lasts) or second.zero_point.dtype != first.zero_point.dtype:
            continue
        parameters = first.parameters
        if not first.equals(second):
            shared = _shared_range(first.scale, first.zero_point, second.scale, second.zero_point)
            parameters = tuple(graph.new_constant(f"{first.stored}_merged", value) for value in shared)
        merged = [replace(node, inputs=(node.inputs[0], *parameters))]
        merged += [replace(end, inputs=(first.stored, *parameters)) for end in ends]
        graph.replace([node, middle.node, second.node, *ends], merged)


def _shared_range(scale: Array, zero_point: Array, other_scale: Array, other_zero_point: Array) -> tuple[Array, Array]:
    """The scale and zero point for the real values that two quantizations can both hold."""
    limits = np.iinfo(zero_point.dtype)
    ends = np.array([limits.min, limits.max], FLOAT32)
    reals = [
        (ends - zero.item()) * size.flat[0] for size, zero in ((scale, zero_point), (other_scale, other_zero_point))
    ]
    low, high = max(reals[0][0], reals[1][0]), min(reals[0][1], reals[1][1])
    merged_scale = (high - low) / (ends[1] - ends[0])
    offset = float(ends[0] - low / merged_scale) if merged_scale else 0.0
    rounded = math.copysign(math.floor(abs(offset) + 0.5), offset)  # ties go away from zero
    return np.array(merged_scale), np.array(rounded).astype(zero_point.dtype)


def transpose_stored_weights(graph: Graph) -> None:
    """Where weights are dequantized and then transposed, transpose the stored constant instead."""
    for node in graph.nodes_of("Transpose"):
        source = dequantizing(graph, node.inputs[0])
        order = node.integers("perm")  # the runtime leaves a Transpose alone if it states none
        if source and order and (stored := graph.fixed(source.stored)) is not None:
            axis = 0 if source.is_per_tensor else order.index(source.node.integer("axis", 1) % stored.ndim)
            transposed = graph.new_constant(f"{source.stored}_transposed", stored.transpose(order))
            graph.replace([node], [Node.of(DEQUANTIZE, (transposed, *source.parameters), node.output, axis=axis)])


def _acts_on_each_element(graph: Graph, node: Node) -> bool:
    """Whether a node is a Relu, a Clip, or a conversion with one scale, and so gives the same in any layout."""
    found = conversion(graph, node)
    is_clamp = node.kind in ("Relu", "Clip") and node.output not in graph.unsupported
    return is_clamp or (found is not None and found.is_per_tensor)


def merge_transpositions(graph: Graph) -> None:
    """Merge two Transposes into one, or into none, if only clamps and conversions lie between them."""
    for first in graph.nodes_of("Transpose"):
        between, last = [], graph.only_reader(first.output)
        while last and _acts_on_each_element(graph, last):
            between.append(last)
            last = graph.only_reader(last.output)
        if not last or last.kind != "Transpose" or last.output in graph.unsupported:
            continue
        if not (first.integers("perm") and last.integers("perm")):
            continue
        x = first.inputs[0]
        for node in between:
            untransposed = graph.new_tensor(node.output, "untransposed", shape=graph.tensors[x].shape)
            graph.replace([node], [replace(node.with_input(0, x), outputs=(untransposed,))])
            x = untransposed
        order = [first.integers("perm")[axis] for axis in last.integers("perm")]
        merged = Node.of("Transpose", [x], last.output, perm=order)
        graph.replace([last, first], [merged])
        if order == sorted(order) and merged.output not in graph.outputs:
            graph.bypass(merged, x)


def postpone_transpositions(graph: Graph) -> None:
    """Move a Transpose past a Relu or a Clip whose output is quantized, so that the layer before it may be folded."""
    for node in graph.nodes_of("Transpose"):
        clamp = graph.only_reader(node.output, "Relu", "Clip")
        if clamp and clamp.output not in graph.unsupported and quantizing(graph, clamp.output):
            x = node.inputs[0]
            clamped = graph.new_tensor(x, "clamped")
            moved = replace(node, inputs=(clamped,), outputs=clamp.outputs)
            graph.replace([node, clamp], [replace(clamp.with_input(0, x), outputs=(clamped,)), moved])


def forget_known_shapes(graph: Graph) -> None:
    """Stop counting a Shape node as a reader, if its input's shape is fixed. The runtime now makes it a constant."""
    graph.edits += len(graph.measured - graph.open_shapes)
    graph.measured &= graph.open_shapes


def merge_padding(graph: Graph) -> None:
    """Make a Pad with zeros part of the Conv or AveragePool that follows it."""
    for node in graph.nodes_of("Pad"):
        window = graph.only_reader(node.output, "Conv", "AveragePool")
        if not window or window.output in graph.unsupported or window.inputs[0] != node.output or node.input(3):
            continue
        if graph.overridable.intersection(node.inputs):
            continue
        pads = graph.constants.get(node.input(1), np.array(node.integers("pads"), int)).reshape(2, -1)
        fill = graph.constants.get(node.input(2), node.real("value", 0))
        mode, auto_pad = node.attributes.get("mode"), window.attributes.get("auto_pad")
        if (mode and mode.s != b"constant") or (auto_pad and auto_pad.s != b"NOTSET") or np.any(fill):
            continue
        own = np.array(window.integers("pads") or 0)
        skips_own_padding = window.kind == "AveragePool" and own.any() and not window.integer("count_include_pad", 0)
        if pads[:, :2].any() or (pads < 0).any() or skips_own_padding:
            continue
        merged = window.with_input(0, node.inputs[0]).with_attributes(pads=(own + pads[:, 2:].ravel()).tolist())
        if window.kind == "AveragePool":
            merged = merged.with_attributes(count_include_pad=1)
        graph.replace([window, node], [merged])


def _gain_and_bias(graph: Graph, node: Node, rank: int, bias: Array) -> tuple[Array, Array] | None:
    """If a node scales and shifts each channel of a Conv's output: its factors, and the bias that results."""
    constants = [value for name in node.inputs[1:] if (value := graph.fixed(name)) is not None]
    if len(constants) < len(node.inputs) - 1:
        return None
    if node.kind == "BatchNormalization":
        scale, shift, mean, variance = constants
        gain = scale / np.sqrt(variance + node.real("epsilon", 1e-5))
        return gain, (bias - mean) * gain + shift
    (operand,) = constants
    per_channel = (len(bias), *[1] * (rank - 2))
    if operand.shape not in (per_channel, (1, *per_channel)) and not (node.kind == "Mul" and operand.ndim == 0):
        return None
    operand = np.resize(operand, len(bias))
    return (operand, bias * operand) if node.kind == "Mul" else (np.ones_like(bias), bias + operand)


def merge_into_float_weights(graph: Graph) -> None:
    """Make a BatchNormalization, Mul or Add part of the Conv before it, if that has float constants as its weights."""
    for node in graph.nodes_of("BatchNormalization", "Mul", "Add"):
        conv = graph.producer(node.inputs[0], "Conv")
        if not conv or conv.output in graph.unsupported or graph.only_reader(conv.output) is None:
            continue
        if any(graph.fixed(name) is None for name in filter(None, conv.inputs[1:])):
            continue
        weights = graph.constants[conv.inputs[1]]
        bias = graph.constants.get(conv.input(2), np.zeros(len(weights), FLOAT32))
        if found := _gain_and_bias(graph, node, weights.ndim, bias):
            gain, bias = found
            weights = weights * gain.reshape(-1, *[1] * (weights.ndim - 1))
            constants = [graph.new_constant(f"{conv.inputs[1]}_merged", value) for value in (weights, bias)]
            graph.replace([node, conv], [replace(conv, inputs=(conv.inputs[0], *constants), outputs=node.outputs)])


def _is_constant(graph: Graph, name: str) -> bool:
    """Whether a tensor is a constant, or a dequantized one."""
    source = dequantizing(graph, name)
    return (source.stored if source else name) in graph.constants


def _reshaping(graph: Graph, source: str, result: str) -> Node:
    """A new Reshape between two tensors."""
    shape = graph.new_constant(f"{result}_shape", np.array(graph.tensors[result].shape, np.int64))
    return Node.of("Reshape", (source, shape), result)


def merge_matmul_and_bias(graph: Graph) -> None:
    """Make a MatMul by a constant matrix, and the Add of a constant vector after it, into one Gemm."""
    for node in graph.nodes_of("MatMul"):
        add = graph.only_reader(node.output, "Add")
        if not add or add.output in graph.unsupported:
            continue
        (x, matrix), (bias,) = node.inputs, set(add.inputs) - {node.output}
        shape, matrix_shape = graph.tensors[x].shape, graph.tensors[matrix].shape
        bias_shapes = [matrix_shape[1:], (1, *matrix_shape[1:])] if len(shape) == 2 else [matrix_shape[1:]]
        shapes_fit = len(shape) >= 2 and len(matrix_shape) == 2 and graph.tensors[bias].shape in bias_shapes
        if not (shapes_fit and _is_constant(graph, matrix) and _is_constant(graph, bias)):
            continue
        if len(shape) == 2:
            graph.replace([add, node], [Node.of("Gemm", (x, matrix, bias), add.output)])
            continue
        count = math.prod(shape[:-1])
        rows = graph.new_tensor(x, "rows", shape=(count, shape[-1]))
        product = graph.new_tensor(add.output, "rows", shape=(count, matrix_shape[1]))
        gemm = Node.of("Gemm", (rows, matrix, bias), product)
        graph.replace([add, node], [_reshaping(graph, x, rows), gemm, _reshaping(graph, product, add.output)])
