"""The operators with weights."""

from dataclasses import replace

import numpy as np

from tests.judges.windows import image_size, pair, sliding_padding, transposed_padding

from ..runner import NoAnswer, Operand
from . import clamped


def _layer(runner, op, operands, destination, min_bound=None, max_bound=None, multiplier=None, shift=None, **options):
    if multiplier is not None or shift is not None:
        raise NoAnswer("the library's layers derive their multipliers from scales")
    if any(operand and operand.data.dtype == np.int64 for operand in operands):
        raise NoAnswer("the library's bias is int32")
    return clamped(runner.run(op, *operands, dst=destination, **options), destination, None, min_bound, max_bound)


def _sliding(x, filters, stride, padding, dilation, layout):
    padding = sliding_padding(padding, image_size(x, layout), image_size(filters, layout), stride, dilation)
    return {"stride": pair(stride), "padding": padding, "dilation": pair(dilation), "layout": layout}


def _split(operand, axis, groups):
    if operand is None:
        return [None] * groups
    per_channel = operand.data_type == "QSYMM8_PER_CHANNEL"
    scales = np.split(np.ravel(operand.scale), groups) if per_channel else [operand.scale] * groups
    parts = np.split(operand.data, groups, axis)
    return [replace(operand, data=data, scale=scale) for data, scale in zip(parts, scales, strict=True)]


def conv2d(runner, x, weights, bias=None, quant=None, stride=1, padding=0, dilation=1, layout="NHWC", groups=1, **rest):
    """Neon has no groups, so each goes alone."""
    options, channel_axis = _sliding(x, weights, stride, padding, dilation, layout) | rest, layout.index("C")
    inputs = (x, channel_axis), (weights, 0), (bias, 0)
    by_group = zip(*(_split(Operand.of(tensor), axis, groups) for tensor, axis in inputs), strict=True)
    outputs = [_layer(runner, "conv2d", operands, Operand.result(x, quant), **options) for operands in by_group]
    return np.concatenate(outputs, channel_axis)


def depthwise_conv2d(runner, x, weights, bias=None, quant=None, stride=1, padding=0, dilation=1, layout="NHWC", **rest):
    filters = np.asarray(weights).reshape(1, *weights.shape[-3:])
    operands = Operand.of(x), replace(Operand.of(weights), data=filters[0]), Operand.of(bias)
    options = _sliding(x, filters, stride, padding, dilation, layout) | rest
    return _layer(runner, "depthwise_conv2d", operands, Operand.result(x, quant), **options)


def deconv2d(runner, x, weights, bias=None, quant=None, stride=1, padding=0, output_padding=0, layout="NHWC", **rest):
    padding = transposed_padding(padding, output_padding)
    if min(padding) < 0:
        raise NoAnswer("the library has dropped the inner border; one within the padding is just less padding")
    activation, destination = rest.pop("activation", None), Operand.result(x, quant)  # which it cannot fuse
    options = {"stride": pair(stride), "padding": padding, "layout": layout} | rest
    output = _layer(runner, "deconv2d", [Operand.of(t) for t in (x, weights, bias)], destination, **options)
    return clamped(output, destination, activation)


def fully_connected(runner, x, weights, bias=None, quant=None, **rest):
    channels, depth = weights.shape
    batch = x.shape[:-1] if x.shape[-1] == depth else x.shape[:1]
    source, matrix = Operand.of(x), Operand.of(weights)
    source, op = replace(source, data=source.data.reshape(-1, depth)), "fully_connected"
    if matrix.data_type == "QSYMM8_PER_CHANNEL":  # which only the same sum as a convolution takes
        source, matrix = replace(source, data=source.data[None, None]), replace(matrix, data=matrix.data[:, None, None])
        op, rest = "conv2d", rest | _sliding(source.data, matrix.data, 1, 0, 1, "NHWC")
    output = _layer(runner, op, (source, matrix, Operand.of(bias)), Operand.result(x, quant), **rest)
    return output.reshape(*batch, channels)


def matmul(runner, a, b):
    # The library adds the offsets; its layers negate the zero points first.
    def product(left, right):
        operands = (Operand(q.data_type, data, q.scale, -q.offset) for data, q in ((left, a.quant), (right, b.quant)))
        return runner.run("matmul", *operands, dst=Operand("S32"))

    # It reads a third dimension as a reshaped image, not as a batch, so each matrix goes alone.
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    lefts, rights = (np.broadcast_to(t.data, batch + t.shape[-2:]) for t in (a, b))
    products = [product(lefts[index], rights[index]) for index in np.ndindex(batch)]
    return np.reshape(products, (*batch, a.shape[-2], b.shape[-1]))
