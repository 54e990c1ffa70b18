"""How the TFLite operators that sum products are read: the convolutions and the matrix products."""

import struct
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...checks import Array
from ...formats import QTensor
from ...geometry import split_evenly
from ...targets.model_rules import Feature
from ..graph import Arithmetic, TensorInfo, Unsupported
from .arithmetic import Options, clamped_output, option_pair, padding_name, sliding_options
from .node import Node, Reading, as_real, is_plain_integer
from .records import TYPE_NAMES


def _with_weights(operator: str, node: Node, x: TensorInfo, options: Mapping[str, object], bias_at: int = 2) -> Reading:
    """Make the reading of a layer whose weights are its input 1, and whose optional bias is input `bias_at`.

    A constant one becomes an argument of the call. One that arrives at run time becomes an input of the layer.
    """
    weights = as_real(node.input(1))
    if weights.quant and not as_real(x).quant:
        raise Unsupported("quantized weights on float input, which is quantized at run time")
    inputs, constants = {"x": as_real(x)}, dict[str, object]()
    if (value := node.record(1).value) is None:
        inputs["weights"] = weights
    else:
        constants["weights"] = QTensor(value, weights.quant).prepared() if weights.quant else value
    if not node.has(bias_at):
        constants["bias"] = _stand_in_for_bias(node, x)
    elif (value := _checked_bias(node, x, bias_at)) is None:
        inputs["bias"] = node.input(bias_at, rank=1)
    else:
        constants["bias"] = value.ravel()
    work = Arithmetic(operator, tuple(inputs), {**constants, **options}, has_run_time_weights=len(inputs) > 1)
    return Reading(work, list(inputs.values()))


def _stand_in_for_bias(node: Node, x: TensorInfo) -> Array | None:
    """The bias argument for a layer that has no bias: None, or int32 zeros if an option asks for int32 sums.

    For int16 input, the operators take the type of the sums from the bias.
    """
    has_int32_sums = x.dtype == np.int16 and TYPE_NAMES.get(node.option("QuantizedBiasType")) == "INT32"
    return np.zeros(node.input(1).shape[0], np.int32) if has_int32_sums else None


def _checked_bias(node: Node, x: TensorInfo, position: int) -> Array | None:
    """Check a bias's type, and return its value if that is constant. Its scale is ignored, as every runtime does."""
    record = node.record(position)
    if not (is_plain_integer(record.info) if x.quant else record.info.dtype == x.dtype):
        raise Unsupported(f"a bias of type {record.info.dtype} on {x.dtype} input")
    if x.quant and record.zero_points.any():
        raise Unsupported("a bias with a zero point")
    return record.value


def _convolution_options(node: Node) -> Options:
    """The arguments that conv2d and depthwise_conv2d share, apart from their tensors."""
    return sliding_options(node) | {"dilation": option_pair(node, "Dilation{}Factor")}


def read_conv2d(node: Node) -> Reading:
    """Read a CONV_2D. It is grouped if its weights have fewer channels than its input."""
    x, channels_per_group = node.input(rank=4), node.input(1, rank=4).shape[3]
    groups = x.shape[3] // (channels_per_group or 1)
    return _with_weights("conv2d", node, x, _convolution_options(node) | ({"groups": groups} if groups > 1 else {}))


def read_depthwise(node: Node) -> Reading:
    """Read a DEPTHWISE_CONV_2D. As in LiteRT, the depth multiplier comes from the shapes, and not from the options."""
    x, channels = node.input(rank=4), node.input(1, rank=4).shape[3]
    is_stale = node.option("DepthMultiplier") * x.shape[3] != channels
    reading = _with_weights("depthwise_conv2d", node, x, _convolution_options(node))
    return reading._replace(features=[Feature.STALE_DEPTH_MULTIPLIER] if is_stale else [])


def read_transpose_conv(node: Node) -> Reading:
    """Read a TRANSPOSE_CONV, whose inputs are the output's shape, the weights, the image and the bias."""
    stored = node.output.shape if len(node.output.shape) == 4 else (1, 1, 1, 1)
    return _transposed(node, node.input(2, rank=4), node.output_lengths(0, "an output shape", stored), bias_at=3)


def read_transpose_conv_with_bias(node: Node) -> Reading:
    """Read MediaPipe's Convolution2DTransposeBias, a float TRANSPOSE_CONV that works out its own output shape."""
    x, filters = node.input(rank=4), node.input(1, rank=4)
    if len(node.custom_options) < 12 or any(node.custom_options[12:]) or x.quant:
        raise Unsupported("quantized input, or options other than a padding and two strides")
    padding, stride_w, stride_h = struct.unpack_from("<3i", node.custom_options)
    options = {"Padding": padding - 1, "StrideH": stride_h, "StrideW": stride_w}  # its paddings are numbered from 1
    node = replace(node, options={name: np.array(value) for name, value in options.items()})
    lengths = []
    for length, size, stride in zip(x.shape[1:3], filters.shape[1:3], (stride_h, stride_w), strict=True):
        cut = max(size - (length - 1) % max(stride, 1) - 1, 0) if padding_name(node) == "same" else 0
        lengths.append((length - 1) * stride + size - cut)
    return _transposed(node, x, [x.shape[0], *lengths, filters.shape[0]], bias_at=2)


def _transposed(node: Node, x: TensorInfo, shape: list[int], bias_at: int) -> Reading:
    """Make the reading of a transposed convolution, with the padding that gives its output this shape."""
    filters, strides = node.input(1, rank=4), option_pair(node, "Stride{}")
    if min(*strides, *shape) < 1 or (shape[0], shape[3]) != (x.shape[0], filters.shape[0]):
        raise Unsupported(f"strides {strides} and output shape {tuple(shape)} for weights of shape {filters.shape}")
    cut, added = [], []
    for length, size, wanted, stride in zip(x.shape[1:3], filters.shape[1:3], shape[1:3], strides, strict=True):
        # TFLite pads as the convolution from the output back to the input would.
        moves = (wanted - 1 if padding_name(node) == "same" else wanted - size) // stride
        before = split_evenly(moves * stride + size - wanted)[0]
        after = (length - 1) * stride + size - before - wanted
        cut += [before, max(after, 0)]
        added.append(max(-after, 0))
    geometry = {"padding": tuple(cut), "output_padding": tuple(added)}
    return _with_weights("deconv2d", node, x, sliding_options(node) | geometry, bias_at)


def read_fully_connected(node: Node) -> Reading:
    """Read a FULLY_CONNECTED, which cuts its input into rows as long as those of its weights, whatever its shape."""
    x = as_real(node.input())
    units, depth = node.input(1, rank=2).shape
    if node.option("WeightsFormat"):
        raise Unsupported("shuffled weights")
    keeps_axes = node.option("KeepNumDims")
    if not depth or x.size % depth or (keeps_axes and x.shape[-1:] != (depth,)):
        raise Unsupported(f"an input of shape {x.shape} for weights of shape {(units, depth)}")
    reading = _with_weights("fully_connected", node, x, clamped_output(node))
    assert isinstance(reading.work, Arithmetic)
    output_shape = (*x.shape[:-1], units) if keeps_axes else None
    return reading._replace(
        work=replace(reading.work, operand_shape=(x.size // depth, depth), output_shape=output_shape)
    )


def read_batch_matmul(node: Node) -> Reading:
    """Read a BATCH_MATMUL, either of whose operands may be transposed first."""
    a, b = as_real(node.input(0)), as_real(node.input(1))
    options = {"transpose_a": bool(node.option("AdjX")), "transpose_b": bool(node.option("AdjY"))}
    first_axis_is_a_batch = len(a.shape) == len(b.shape) > 2 and a.shape[0] == b.shape[0]
    arguments = options | {"quant": as_real(node.output).quant}
    return Reading(
        Arithmetic("batch_matmul", ("a", "b"), arguments, mixes_first_axis=not first_axis_is_a_batch), [a, b]
    )
