"""Folding dequantize, operator, quantize into the one integer node that ONNX Runtime runs for them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...checks import FLOAT32, INT32, Array
from .conversions import Conversion, dequantizing, quantizing
from .elementwise import default_softmax_axis
from .nodes import DEQUANTIZE, QUANTIZE, Graph, Node
from .spreading import MAX_POOL_OF_INTEGERS, output_channel_axis

# The runtime keeps a convolution in float if its bias's scale is further than this from the one that its sums have.
_BIAS_SCALE_TOLERANCE = {"atol": 1e-6, "rtol": 1e-2}
# These give the same on stored integers as on real values, if their input and their outputs are quantized alike.
_MOVING_KINDS = (
    "DepthToSpace",
    "Expand",
    "Flatten",
    "Gather",
    "MaxPool",
    "ReduceMax",
    "ReduceMin",
    "Reshape",
    "Resize",
    "Slice",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
)


def _fixed_reals(graph: Graph, name: str) -> Array | None:
    """The values of a constant, or of one that is dequantized with one scale. None for any other tensor."""
    source = dequantizing(graph, name)
    if source and source.is_fixed_per_tensor and (stored := graph.fixed(source.stored)) is not None:
        return np.asarray((stored.astype(FLOAT32) - source.zero_point.item()) * source.scale.flat[0])
    return graph.fixed(name)


def remove_needless_clamps(graph: Graph) -> None:
    """Remove a Relu or a Clip if the QuantizeLinear after it saturates at least as tightly."""
    for node in reversed(list(graph.nodes_of("Relu", "Clip"))):
        after = quantizing(graph, node.output)
        if not (after and after.is_fixed_per_tensor):
            continue
        stated = [_fixed_reals(graph, node.input(position)) for position in (1, 2)]
        if any(node.input(position) and value is None for position, value in enumerate(stated, 1)):
            continue
        defaults = node.real("min", 0 if node.kind == "Relu" else -math.inf), node.real("max", math.inf)
        ends = (np.ravel(end if value is None else value) for value, end in zip(stated, defaults, strict=True))
        low, high = (np.rint(end[0] / after.scale.flat[0]) + after.zero_point.item() for end in ends)
        limits = np.iinfo(after.zero_point.dtype)
        if low <= limits.min and high >= limits.max:
            graph.bypass(node, node.inputs[0])


def _operands(*conversions: Conversion) -> list[str]:
    """The inputs of an integer node for some tensors: each is followed by its scale and its zero point."""
    return [name for each in conversions for name in (each.stored, *each.parameters)]


def _are_alike_bytes(*conversions: Conversion) -> bool:
    """Whether all are of one 8-bit type, with one scale for the whole tensor."""
    dtype = conversions[0].zero_point.dtype
    return all(each.is_per_tensor and each.is_of_bytes and each.zero_point.dtype == dtype for each in conversions)


def _can_multiply(graph: Graph, x: Conversion, weights: Conversion, out: Conversion | None, axis: int) -> bool:
    """Whether there is an integer kernel for these factors. The weights have their output channels along `axis`."""
    rank = len(graph.tensors[weights.stored].shape)
    signs_fit = x.zero_point.dtype == np.uint8 or weights.zero_point.dtype == np.int8
    weights_fit = weights.is_of_bytes and weights.is_per_tensor_or_along(axis % rank, rank)
    return _are_alike_bytes(x, out or x) and signs_fit and weights_fit


def _is_integer_bias(bias: Conversion) -> bool:
    """Whether a dequantized bias is stored as int32 with zero point 0."""
    return bias.zero_point.dtype == INT32 and not bias.zero_point.any()


def _integer_node(kind: str, node: Node, inputs: Sequence[str], out: Conversion | None) -> Node:
    """A node of `kind` with the attributes of `node`. It writes the output of `out`, or else that of `node`."""
    return replace(Node.of(kind, inputs, out.stored if out else node.output), attributes=node.attributes)


def _elementwise(graph: Graph, node: Node, inputs: list[Conversion], out: Conversion | None) -> Node | None:
    """The QLinear node for a node without weights, or None if its tensors' types do not allow one."""
    if not (out and _are_alike_bytes(out, *inputs)):
        return None
    condition = node.inputs[:1] if node.kind == "Where" else ()
    operands = [*condition, *_operands(*inputs)]
    names = [*out.parameters, *operands] if node.kind == "Concat" else [*operands, *out.parameters]
    fused = _integer_node(f"QLinear{node.kind}", node, names, out)
    if node.kind == "Softmax":
        if not (out.is_fixed and inputs[0].is_fixed):
            return None
        return fused.with_attributes(opset=graph.opset, axis=node.integer("axis", default_softmax_axis(graph.opset)))
    return fused


def _convolution(graph: Graph, node: Node, inputs: list[Conversion], out: Conversion | None) -> Node | None:
    """The QLinearConv for a Conv, or None if its types or its bias do not allow one."""
    x, weights, *biases = inputs
    if not (out and _can_multiply(graph, x, weights, out, 0)):
        return None
    for bias in biases:
        sum_scale = x.scale.flat[0] * weights.scale
        if not (_is_integer_bias(bias) and np.allclose(bias.scale, sum_scale, **_BIAS_SCALE_TOLERANCE)):  # type: ignore[arg-type]
            return None
    names = [*_operands(x, weights), *out.parameters, *(bias.stored for bias in biases)]
    return _integer_node("QLinearConv", node, names, out)


def _gemm(graph: Graph, node: Node, inputs: list[Conversion], out: Conversion | None) -> Node | None:
    """The QGemm for a Gemm, or None if there can be none. Without a QuantizeLinear after it, it gives floats."""
    x, weights, *biases = inputs
    if not _can_multiply(graph, x, weights, out, output_channel_axis(node)):
        return None
    if biases and not (_is_integer_bias(biases[0]) and node.real("alpha", 1) == 1 == node.real("beta", 1)):
        return None
    names = [*_operands(x, weights), biases[0].stored if biases else "", *(out.parameters if out else ())]
    attributes = {name: value for name, value in node.attributes.items() if name != "beta"}
    return _integer_node("QGemm", replace(node, attributes=attributes), names, out)


def _matmul(graph: Graph, node: Node, inputs: list[Conversion], out: Conversion | None) -> Node | None:
    """The QLinearMatMul or MatMulIntegerToFloat for a MatMul, or None if its types do not allow one."""
    a, b = inputs
    if not _can_multiply(graph, a, b, out, -1):
        return None
    if out:
        return _integer_node("QLinearMatMul", node, [*_operands(a, b), *out.parameters], out)
    names = [name for pair in zip(_operands(a), _operands(b), strict=True) for name in pair]
    return _integer_node("MatMulIntegerToFloat", node, names, None)


Fusion = Callable[[Graph, Node, list[Conversion], Conversion | None], Node | None]
_ELEMENTWISE_KINDS = ("Add", "AveragePool", "Concat", "GlobalAveragePool", "LeakyRelu", "Mul", "Sigmoid", "Softmax")
_FUSIONS: dict[str, Fusion] = {
    **dict.fromkeys(_ELEMENTWISE_KINDS, _elementwise),
    "Where": _elementwise,
    "Conv": _convolution,
    "Gemm": _gemm,
    "MatMul": _matmul,
}


def fuse_arithmetic(graph: Graph) -> None:
    """Replace each node that has an integer kernel, if all its inputs are dequantized and its output is quantized."""
    for node in graph.nodes_of(*_FUSIONS):
        numbers = node.inputs[1:] if node.kind == "Where" else node.inputs  # without the condition
        found = [dequantizing(graph, name) for name in numbers if name]
        inputs, out = [each for each in found if each], quantizing(graph, node.output)
        result = (graph.only_reader(node.output, "Relu", "Clip") or node).output
        is_partly_quantized = not out and any(reader.kind == QUANTIZE for reader in graph.readers(result))
        is_candidate = len(inputs) == len(found) and not is_partly_quantized
        if is_candidate and (fused := _FUSIONS[node.kind](graph, node, inputs, out)):
            graph.replace([node, out.node] if out else [node], [fused])


def _moves_stored_values(graph: Graph, node: Node, source: Conversion) -> bool:
    """Whether the runtime would run this node on the integers behind `source`, given its mode and their type."""
    if node.kind == "Resize":
        return source.is_of_bytes and node.choice("mode", ("nearest", "linear")) == "nearest"
    if node.kind == "MaxPool":
        return source.is_of_bytes and graph.opset >= MAX_POOL_OF_INTEGERS
    return True


def move_stored_values(graph: Graph) -> None:
    """Let a node that only moves or compares data work on the stored integers, where that changes no result."""
    for node in graph.nodes_of("ArgMax", *_MOVING_KINDS):
        source = dequantizing(graph, node.inputs[0])
        if not (source and source.is_per_tensor and _moves_stored_values(graph, node, source)):
            continue
        on_integers = node.with_input(0, source.stored)
        if node.kind == "ArgMax":
            graph.replace([node], [on_integers])
            continue
        outputs = node.outputs if node.kind == "Split" else node.outputs[:1]
        after = [out for name in outputs if (out := quantizing(graph, name)) and out.equals(source)]
        if len(after) == len(outputs):
            moved = replace(on_integers, outputs=tuple(out.stored for out in after))
            graph.replace([node, *(out.node for out in after)], [moved])


def remove_unused_conversions(graph: Graph) -> None:
    """Remove the DequantizeLinear nodes whose readers have all been folded."""
    for node in graph.nodes_of(DEQUANTIZE):
        if not graph.readers(node.output) and node.output not in graph.outputs:
            graph.replace([node])
