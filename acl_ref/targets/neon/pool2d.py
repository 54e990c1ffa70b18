"""The arithmetic that turns a window's maximum or sum into an output, and the choice among the library's kernels.

Every loop takes (pooled, cells): the maximum or the sum of each window, and how many positions an average counts.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array, Value
from ...formats import BYTE_TYPES, FLOAT_TYPES, Quant, zero_point
from ...hooks import hookable, standing_for
from ...kernel import Kernel
from ...parameters.pooling import Pooling
from ...simd import vadd, vcvt, vcvt_float, vcvtn, vmovn, vqdmulh, vrshr
from ..common import floats
from ..common.sequences import (
    ONE,
    Narrow,
    Rounding,
    narrow_to,
    real_value,
    round_then_offset,
    scale_pair,
    times_reciprocal,
    vround_then_offset,
    vtimes_reciprocal,
)
from ..common.verified import NEON, unless_half
from ..target import Entry
from .real_values import quantize

Cells = int | Array

# The assembly kernel has constants for windows of 2 to 9 cells. It copies a single cell.
_SMALL_RECIPROCALS = np.array(
    [0, 0, 2**30, 0x55555556, 2**30, 0x66666666, 0x55555556, 0x49249249, 2**30, 0x71C71C72], INT32
)


def quantized(narrow: Narrow, p: Pooling) -> Kernel:
    """The 8-bit kernel that the library picks for this layout, window and quantization."""
    assert p.quants
    if p.layout == "NHWC":
        return nhwc_general(narrow, p, *p.quants) if p.requantizes else nhwc_assembly(narrow, p)
    return nchw(narrow, p, *p.quants)


def nchw(narrow: Narrow, p: Pooling, source: Quant, out: Quant, vround: Rounding = vcvtn) -> Kernel:
    """The NCHW kernel: a vector one for 2x2 and 3x3 windows with a stride below 3, and otherwise scalar code."""
    has_own_kernel = p.size in ((2, 2), (3, 3)) and p.window[1].stride < 3
    return nchw_small(narrow, p, source, out, vround) if has_own_kernel else nchw_general(p, source, out)


def reciprocal(cells: Cells) -> tuple[Array, Array]:
    """1 / cells as (multiplier, shift), meaning multiplier / 2**31 / 2**shift."""
    fraction, exponent = np.frexp(ONE / np.asarray(cells, FLOAT32))
    multiplier = np.where(cells <= 9, _SMALL_RECIPROCALS.take(cells, mode="clip"), (fraction * 2**31).astype(INT32))
    return multiplier, np.maximum(-exponent, 0)


@hookable
def average(total: Array, cells: Cells) -> Array:
    """A window's mean, as an int32 in the input's quantization."""
    multiplier, shift = reciprocal(cells)
    sums = total.astype(INT32, copy=False)  # the kernel adds in 32 bits
    if np.all(cells == 1):
        return sums
    mean = vrshr(vqdmulh(sums, multiplier), shift)
    return np.where(cells == 1, sums, mean) if np.any(cells == 1) else mean


def nhwc_assembly(narrow: Narrow, p: Pooling) -> Kernel:
    """The NHWC kernel for an output with the input's quantization. It averages in fixed point."""

    def body(pooled: Array, cells: Cells) -> Array:
        return narrow(average(pooled, cells), p.dtype) if p.kind == "avg" else pooled

    function = f"a64_{'u8' if p.dtype.kind == 'u' else 's8'}_nhwc_{p.kind}_generic_depthfirst"
    multiplier, shift = reciprocal(p.size[0] * p.size[1])  # for a window that lies wholly inside the image
    parameters = {"multiplier": multiplier, "shift": shift} if p.kind == "avg" else {}
    return Kernel("NHWC assembly", f"{function}/generic.cpp: {function}_impl", body, parameters=parameters)


@hookable
def folded(source: Quant, out: Quant) -> tuple[np.float32, int]:
    """Fold both quantizations into one (scale, offset), so that result = value / scale + offset.

    The offset is truncated, which costs up to a step.
    """
    source_scale, out_scale = scale_pair(source, out)
    scale = out_scale / source_scale
    return scale, zero_point(out) - int(np.float32(zero_point(source)) / scale)


def nhwc_general(narrow: Narrow, p: Pooling, source: Quant, out: Quant, vround: Rounding = vcvtn) -> Kernel:
    """The NHWC kernel that requantizes. It does not round an average first, but folds the division into the scale."""
    scale, offset = folded(source, out)

    def step_size(cells: Cells) -> Array | np.float32:
        return scale if p.kind == "max" else scale / (ONE / np.asarray(cells, FLOAT32))

    def body(pooled: Array, cells: Cells) -> Array:
        steps = vtimes_reciprocal(vcvt_float(pooled), step_size(cells))
        return vround_then_offset(steps, offset, p.dtype, vround)

    def half(pooled: Array, cells: Cells) -> Array:  # adds the offset before it rounds
        steps = vtimes_reciprocal(vcvt_float(pooled), scale)
        return narrow(vround(vadd(steps, np.float32(offset))), p.dtype)

    def leftover(pooled: Array, cells: Cells) -> Array:
        steps = scalar.divide(scalar.to_float(pooled), step_size(cells))
        return round_then_offset(steps, offset, p.dtype, scalar.round_away)

    citation = "pool2d/neon/quantized.h: poolingMxN_q8_neon_nhwc"
    parameters: dict[str, Value] = {"divisor": scale, "addend": offset}
    half_vector = half if p.kind == "max" else None
    return Kernel("NHWC general", citation, body, leftover, half=half_vector, parameters=parameters)


@standing_for(average)
def truncated_average(total: Array, cells: Cells) -> Array:
    """A window's mean in vector lanes: the sum times a float32 reciprocal, truncated."""
    return vcvt(vtimes_reciprocal(vcvt_float(total), np.asarray(cells, FLOAT32)))


def nchw_small(narrow: Narrow, p: Pooling, source: Quant, out: Quant, vround: Rounding = vcvtn) -> Kernel:
    """The NCHW kernel for 2x2 and 3x3 windows, whose lanes run along the image's width."""
    scale, offset = folded(source, out)
    size, stride = p.size[0], p.window[1].stride

    def body(pooled: Array, cells: Cells) -> Array:
        v = truncated_average(pooled, cells) if p.kind == "avg" else pooled
        if not p.requantizes:
            return vmovn(v, p.dtype) if p.kind == "avg" else v
        steps = vtimes_reciprocal(vcvt_float(v), scale)
        if (size, stride) == (3, 2):  # half a vector, which adds the offset before it rounds
            return narrow(vround(vadd(steps, np.float32(offset))), p.dtype)
        return vround_then_offset(steps, offset, p.dtype, vround)

    citation = f"pool2d/neon/quantized.h: pooling{size}_quantized_neon_nchw"
    parameters: dict[str, Value] = {"divisor": scale, "addend": offset} if p.requantizes else {}
    lanes = (16 - size) // stride + 1  # the windows that fit in a row of 16 inputs
    return Kernel(f"NCHW {size}x{size}", citation, body, lanes=lanes, lane_axis=2, parameters=parameters)


@standing_for(average)
def rounded_average(total: Array, cells: Cells) -> Array:
    """A window's mean in scalar code: the sum times a float32 reciprocal, with ties away from zero."""
    return scalar.round_away(times_reciprocal(scalar.to_float(total), np.asarray(cells, FLOAT32)))


def nchw_general(p: Pooling, source: Quant, out: Quant) -> Kernel:
    """The scalar NCHW kernel for any window. It rounds an average first, and requantizes afterwards."""

    def element(pooled: Array, cells: Cells) -> Array:
        s = rounded_average(pooled, cells) if p.kind == "avg" else pooled
        if not p.requantizes:
            return scalar.wrap(s, p.dtype) if p.kind == "avg" else s
        return quantize(real_value(s, zero_point(source), source.scale), out)

    return Kernel("NCHW general", "pool2d/neon/quantized.h: poolingMxN_quantized_neon_nchw", element, lanes=1)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `pool2d`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, narrow_to(data_type)), NEON)
    for data_type in FLOAT_TYPES:
        build = partial(floats.pooling, "CpuPool2d.cpp: run")
        yield Entry(data_type, data_type, build, unless_half(NEON, data_type))
