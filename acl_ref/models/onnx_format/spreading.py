"""How ONNX Runtime extends a file's quantization: across nodes that only move data, and to float weights and biases."""

from dataclasses import replace

import numpy as np

from ...checks import FLOAT32, INT32, Array
from .conversions import Conversion, conversion, dequantized_constant, dequantizing, quantizing, round_trip
from .nodes import QUANTIZE, Graph, Node

MAX_POOL_OF_INTEGERS = 12  # the opset from which MaxPool takes 8-bit tensors
_INT8 = np.iinfo(np.int8)


def _lets_quantization_through(graph: Graph, node: Node) -> bool:
    """Whether the runtime extends a quantization from one side of this node to the other."""
    is_pool = node.kind == "MaxPool" and graph.opset >= MAX_POOL_OF_INTEGERS
    is_moving = node.kind in ("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice")
    return (is_pool or is_moving) and node.output not in graph.unsupported


def spread_backward(graph: Graph) -> None:
    """Where moved data is quantized, also quantize it before it is moved."""
    for node in graph.nodes_of(QUANTIZE):
        last, name = conversion(graph, node), node.inputs[0]
        while last and last.is_fixed_per_tensor and (mover := graph.producer(name)) and graph.only_reader(name):
            name = mover.inputs[0] if mover.inputs else ""
            if not _lets_quantization_through(graph, mover) or dequantizing(graph, name) or name in graph.constants:
                break
            rounded = graph.new_tensor(name, "rounded")
            graph.replace([mover], [*round_trip(graph, name, rounded, last), mover.with_input(0, rounded)])


def spread_forward(graph: Graph) -> None:
    """Where dequantized data is moved, quantize and dequantize it again afterwards."""
    for output in [node.output for node in graph.in_order() if _lets_quantization_through(graph, node)]:
        mover = graph.producer(output)
        assert mover
        first = dequantizing(graph, mover.inputs[0])
        is_quantized_next = any(reader.kind == QUANTIZE for reader in graph.readers(output))
        if first and first.is_fixed_per_tensor and first.stored not in graph.constants and not is_quantized_next:
            moved = graph.new_tensor(output, "moved")
            graph.replace([mover], [replace(mover, outputs=(moved,)), *round_trip(graph, moved, output, first)])


def output_channel_axis(node: Node) -> int:
    """The axis of a layer's weights that its output channels run along."""
    return 0 if node.kind == "Conv" or node.integer("transB", 0) else 1


def _is_quantized_after(graph: Graph, node: Node) -> bool:
    """Whether a node's output goes only into a QuantizeLinear, perhaps by way of a Relu or a Clip."""
    clamp = graph.only_reader(node.output, "Relu", "Clip")
    return quantizing(graph, (clamp or node).output) is not None


def _as_int8(weights: Array) -> tuple[Array, Array, Array]:
    """Float weights as stored values, with the one scale and zero point that span them and 0."""
    low, high = weights.min(initial=0), weights.max(initial=0)
    scale = (high - low) / np.float32(_INT8.max - _INT8.min) if high > low else np.float32(1)
    zero_point = np.rint(np.clip(_INT8.min - low / scale, _INT8.min, _INT8.max))
    stored = (np.rint(weights / scale) + zero_point).clip(_INT8.min, _INT8.max)
    return stored.astype(np.int8), np.array(scale), np.array(zero_point, np.int8)


def _can_scale_a_bias(graph: Graph, node: Node, weights: Conversion) -> bool:
    """Whether the weights have one scale, or one for each value of the layer's bias."""
    rank = len(graph.tensors[weights.stored].shape)
    has_a_scale_for_each = weights.scale.shape == graph.constants[node.inputs[2]].shape
    return weights.is_per_tensor or (
        has_a_scale_for_each and weights.is_per_tensor_or_along(output_channel_axis(node), rank)
    )


def quantize_float_constants(graph: Graph) -> None:
    """Between a DequantizeLinear and a QuantizeLinear, give a layer int8 weights and an int32 bias for float ones."""
    for node in graph.nodes_of("Conv", "ConvTranspose", "Gemm"):
        x, weights = dequantizing(graph, node.inputs[0]), dequantizing(graph, node.inputs[1])
        bias = graph.fixed(node.input(2))
        has_plain_bias = bias is not None and bias.ndim == 1
        if not (x and x.is_fixed_per_tensor and _is_quantized_after(graph, node)) or (
            node.input(2) and not has_plain_bias
        ):
            continue
        if weights and not (has_plain_bias and _can_scale_a_bias(graph, node, weights)):
            continue
        changed, added = node, []
        if weights:
            weight_scale = weights.scale
        elif graph.fixed(node.inputs[1]) is not None:
            stored, weight_scale, zero_point = _as_int8(graph.constants[node.inputs[1]])
            added.append(dequantized_constant(graph, node.inputs[1], stored, weight_scale, zero_point))
            changed = changed.with_input(1, added[-1].output)
        else:
            continue
        if bias is not None:
            scale = np.asarray(x.scale.flat[0] * weight_scale, FLOAT32)
            stored = np.rint(bias / scale).astype(INT32)
            added.append(dequantized_constant(graph, node.inputs[2], stored, scale, np.zeros(scale.shape, INT32)))
            changed = changed.with_input(2, added[-1].output)
        graph.replace([node], [*added, changed])
