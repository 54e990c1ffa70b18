"""Pooling. A work item takes (pooled, cells): a window's maximum or sum, and how many positions an average counts."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array
from ...formats import BYTE_TYPES, FLOAT_TYPES, zero_point
from ...hooks import standing_for
from ...kernel import Kernel
from ...parameters.pooling import Pooling
from ..common import floats
from ..common.sequences import real_value, times_reciprocal
from ..common.verified import OPENCL, unless_half
from ..neon.pool2d import Cells, average
from ..target import Entry
from .real_values import quantize


@standing_for(average)
def nhwc_average(total: Array, cells: Cells) -> Array:
    """A window's mean in NHWC: a float32 division, with ties to even."""
    return scalar.round_even(scalar.divide(scalar.to_float(total), np.asarray(cells, FLOAT32)))


@standing_for(average)
def nchw_average(total: Array, cells: Cells) -> Array:
    """A window's mean in NCHW: the sum times a float32 reciprocal, with ties to even."""
    return scalar.round_even(times_reciprocal(scalar.to_float(total), np.asarray(cells, FLOAT32)))


def quantized(p: Pooling) -> Kernel:
    """The 8-bit kernel. It rounds an average first, and requantizes afterwards."""
    assert p.quants
    source, out = p.quants
    mean = nhwc_average if p.layout == "NHWC" else nchw_average

    def work_item(pooled: Array, cells: Cells) -> Array:
        s = mean(pooled, cells) if p.kind == "avg" else pooled
        if not p.requantizes:
            return scalar.wrap(s, p.dtype) if p.kind == "avg" else s
        return quantize(real_value(s, zero_point(source), source.scale), out)

    if p.layout == "NHWC":
        return Kernel("OpenCL NHWC", "pooling_layer_quantized.cl: pooling_layer_MxN_quantized_nhwc", work_item, lanes=1)
    return Kernel("OpenCL NCHW", "nchw/pooling_layer.cl: pooling_layer_MxN_nchw", work_item, lanes=1)


def of_floats(p: Pooling) -> Kernel:
    """The kernel for float tensors."""
    layout = p.layout.lower()
    return floats.pooling(f"{layout}/pooling_layer.cl: pooling_layer_MxN_{layout}", p)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `pool2d`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, quantized, OPENCL)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, of_floats, unless_half(OPENCL, data_type))
