"""AVX2's vpmaddubsw multiplies uint8 by int8, and saturates the sum of each two neighbouring products to int16."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32, INT64, Array
from ....engine import blocks
from ....engine.windows import region, windows
from ....formats import offset_of
from ....geometry import as_nhwc
from ....operators.depthwise_conv2d import as_hwc
from ...variants import Variant
from ..declaring import defect
from ..neon.common import filters_of, window_of
from ..neon.sums import sums_off_by

_INT16 = np.iinfo(np.int16)
_LARGEST_SAFE_PAIR = 128  # no two uint8 values can saturate two weights whose sum is at most this large


def _lost_in_product(left: Array, right: Array) -> Array:
    """What saturation adds to the matrix product of stored values, (..., rows, depth) @ (..., depth, columns)."""
    lost = np.zeros(np.matmul(left[..., :0], right[..., :0, :]).shape, INT64)
    for first in range(0, left.shape[-1] - 1, 2):
        weights = right[..., first : first + 2, :].astype(FLOAT32)
        if np.abs(weights.sum(-2)).max(initial=0) > _LARGEST_SAFE_PAIR:
            pairs = left[..., first : first + 2].astype(FLOAT32) @ weights
            lost += (pairs.clip(_INT16.min, _INT16.max) - pairs).astype(INT64)
    return lost


def _lost_in_convolution(call: Call, filters: Array, groups: int) -> Array:
    """The same for OHWI filters. The runtime lays each window out as height, width, channels, padding included."""
    x, (rows, columns) = as_nhwc(call["x"].data, call["layout"]), window_of(call)
    outputs = (len(x), rows.outputs, columns.outputs)
    every_window = windows(*region(x, (rows, columns), blocks.whole((*outputs, 1)), offset_of(call["x"])))
    by_group = [
        _lost_in_product(own_windows.reshape(*outputs, -1), own_filters.reshape(len(own_filters), -1).T)
        for own_windows, own_filters in zip(np.split(every_window, groups, -1), np.split(filters, groups), strict=True)
    ]
    return np.concatenate(by_group, -1)


def _lost(call: Call) -> Array:
    """What saturation adds to each of the call's sums, with the channels last."""
    left, right, *_ = map(np.asarray, call.tensors.values())
    if call.operator == "fully_connected":
        return _lost_in_product(left.reshape(-1, right.shape[1]), right.T).reshape(call.plan().output.shape)
    if "layout" not in call:
        return _lost_in_product(
            left.mT if call.get("transpose_a") else left, right.mT if call.get("transpose_b") else right
        )
    channels = as_nhwc(left, call["layout"]).shape[3]
    if call.operator == "conv2d":
        filters, groups = filters_of(call), call["groups"]
    else:
        filters, groups = as_hwc(right, call["layout"], channels).transpose(2, 0, 1)[..., np.newaxis], channels
    # The depthwise kernel multiplies in 16 bits, and is right. It takes only one zero point for all the weights.
    has_one_zero_point = np.unique(call["weights"].quant.offset).size == 1
    has_depthwise_kernel = groups == channels == len(filters) and has_one_zero_point
    return np.zeros((), INT64) if has_depthwise_kernel else _lost_in_convolution(call, filters, groups)


@defect(
    "onnxruntime-defect-60-pair-saturation",
    "conv2d depthwise_conv2d fully_connected matmul batch_matmul",
    "on AVX2 without VNNI, the sum of two neighbouring products of uint8 and int8 saturates to int16.",
    "Quantize the weights to 7 bits (reduce_range=True), or add 128 to them and their zero point and store uint8.",
)
def pair_saturation(call: Call) -> Variant | None:
    """The call's output from sums in which each pair of products was saturated."""
    left, right, *_ = call.tensors.values()
    applies = left.dtype == np.uint8 and right.dtype == np.int8 and 0 not in call.plan().output.shape
    return sums_off_by(call, lambda: _lost(call)) if applies else None
