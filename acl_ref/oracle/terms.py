"""Which inputs one output element depends on."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .. import geometry
from ..checks import Array
from ..formats import QTensor
from ..geometry import TO_NHWC, Axis, Shape, Window
from ..ops.convolution import depthwise_filters
from ..ops.matrix import as_rows
from ..ops.pool2d import pooling_window
from .calls import Call

WINDOWED = ("pool2d", "upsample2d", "conv2d", "depthwise_conv2d", "deconv2d")
WEIGHTED = ("conv2d", "depthwise_conv2d", "deconv2d", "fully_connected", "matmul")
INPUT, INSERTED, PADDED, BEYOND = range(4)  # BEYOND the padding, where only ceil_mode reaches


class Terms(NamedTuple):
    """One output's window as (height, width, channels), or its row as (1, depth, 1). Values are as stored."""

    values: Array
    kinds: Array  # (height, width)
    weights: Array | None  # like `values`; a deconvolution's are already flipped
    channel: int


def offset_of(tensor: Any) -> int:
    return int(tensor.quant.offset) if hasattr(tensor, "quant") else 0


def with_data(tensor: Any, data: Array) -> Any:
    """`data` under the quantization of `tensor`, if that has one."""
    return QTensor(data, tensor.quant) if isinstance(tensor, QTensor) else data


def nhwc(call: Call, array: Any) -> Array:
    return np.asarray(array).transpose(TO_NHWC[call["layout"]])


def filters_of(call: Call) -> Array:
    """The weights as OHWI; a depthwise filter has I = 1."""
    if call.operator != "depthwise_conv2d":
        return nhwc(call, call["weights"])
    hwc = depthwise_filters(np.asarray(call["weights"]), call["layout"], nhwc(call, call["x"]).shape[3])
    return hwc.transpose(2, 0, 1)[..., None]


def window_of(call: Call) -> Window:
    shape = nhwc(call, call["x"]).shape
    if call.operator == "pool2d":
        return pooling_window(shape, call["size"], call["stride"], call["padding"], call["ceil_mode"])
    if call.operator == "upsample2d":
        return geometry.upsampled(shape[1:3], call["stride"], call["padding"])
    height, width = filters_of(call).shape[1:3]
    if call.operator == "deconv2d":
        return geometry.transposed(shape[1:3], (height, width), call["stride"], call["padding"], call["output_padding"])
    return geometry.sliding(shape[1:3], (height, width), call["stride"], call["padding"], call["dilation"])


def reads(operator: str, axis: Axis, output: Any) -> tuple[Array, Array]:
    """The input position that each tap of an output reads (or of a column of outputs), and what kind it is."""
    tap = np.arange(axis.size)
    if operator in ("deconv2d", "upsample2d"):
        spread = output + axis.before - tap[::-1]
        outside = (spread < 0) | (spread > (axis.length - 1) * axis.stride)
        position, kind = spread // axis.stride, np.where(outside, PADDED, INSERTED * (spread % axis.stride != 0))
    else:
        position = output * axis.stride - axis.before + tap * axis.dilation
        kind = np.where(
            position >= axis.length + axis.after, BEYOND, PADDED * ((position < 0) | (position >= axis.length))
        )
    return position.clip(0, axis.length - 1), kind


_reads_of_one = lru_cache(maxsize=2)(reads)  # a report asks about each element twice, and its neighbours share a row


def terms(call: Call, index: Shape, window: Window | None = None) -> Terms:
    if call.operator not in WINDOWED:
        return _row_terms(call, index)
    x, (image, row, column, channel) = nhwc(call, call["x"]), geometry.from_layout(index, call["layout"])
    down, across = window or window_of(call)
    rows, row_kinds = _reads_of_one(call.operator, down, row)
    columns, column_kinds = _reads_of_one(call.operator, across, column)
    weights, channels = None, slice(channel, channel + 1)
    if call.operator in WEIGHTED:
        filters = filters_of(call)
        weights = filters[channel, ::-1, ::-1] if call.operator == "deconv2d" else filters[channel]
        source = channel * x.shape[3] // len(filters)
        channels = slice(source, source + 1) if call.operator == "depthwise_conv2d" else slice(None)
    kinds = np.maximum(row_kinds[:, None], column_kinds)
    values = x[image, rows[:, None], columns, channels]
    values[kinds != INPUT] = offset_of(call["x"])
    return Terms(values, kinds, weights, channel)


def _row_terms(call: Call, index: Shape) -> Terms:
    if call.operator == "matmul":
        a, b = call["a"].data, call["b"].data
        row = np.broadcast_to(a, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:]))[index[:-1]]
        column = element(b, (*index[:-2], slice(None), index[-1]))
    else:
        matrix = np.asarray(call["weights"])
        row, column = as_rows(np.asarray(call["x"]), matrix.shape)[index[:-1]], matrix[index[-1]]
    return Terms(row[None, :, None], np.zeros((1, row.size), int), np.reshape(column, (1, -1, 1)), index[-1])


def element(array: Any, index: tuple[Any, ...]) -> Any:
    """What an array that broadcasts against the output holds at an output index."""
    array = np.asarray(array)
    return array[tuple(0 if n == 1 else i for n, i in zip(array.shape, index[len(index) - array.ndim :], strict=True))]


def weighted_sum(call: Call, found: Terms) -> int | float:
    """The sum of (value - zero point) * (weight - zero point), without the bias."""
    assert found.weights is not None
    weights = call["b" if call.operator == "matmul" else "weights"]
    if not hasattr(weights, "quant"):
        products = found.values.astype(np.float32).astype(float) * found.weights.astype(np.float32)
        return math.fsum(products.ravel()) if np.isfinite(products).all() else float(products.sum())
    centred = found.values.astype(np.int64) - offset_of(call.source)
    return int((centred * (found.weights.astype(np.int64) - offset_of(weights))).sum())
