"""Resizing. 8-bit results are not rounded to nearest: NHWC truncates, and NCHW rounds up."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType, zero_point
from ...hooks import hookable, implementation, instruction
from ...parameters.resize import Resize
from ...sampling import ResizeKernel
from ..common.exponentials import fused
from ..common.resizes import bilinear_taps, copy_nearest, resize_entries
from ..common.sequences import ONE, as_float, real_value, round_then_offset
from ..common.verified import OPENCL
from ..neon.resize2d import fused_sum
from ..target import Entry

_TAPS = partial(bilinear_taps, fused)


@instruction(lambda s: s)
def round_up(s: Array) -> Array:
    """float32 to int32, toward infinity: convert_int_sat_rtp."""
    return implementation(scalar.truncate)(np.ceil(s))


@hookable
def printed_scale(scale: np.float32) -> np.float32:
    """The scale as the kernel gets it, printed into its source with six decimals.

    The scale cancels out of the result, so 1 can stand in where the printing leaves 0.
    """
    return np.float32(f"{scale:.6f}") or ONE


def blend(pixels: Sequence[Array], dy: Array, dx: Array) -> Array:
    """The weighted sum of four pixels. Each is multiplied by its column's weight, and then by its row's."""
    top, left = ONE - dy, ONE - dx
    across = [scalar.multiply(s, weight) for s, weight in zip(pixels, (left, dx, left, dx), strict=True)]
    return fused_sum(across, (top, top, dy, dy))


def of_stored_values(p: Resize) -> ResizeKernel:
    """The bilinear kernel that blends floats or stored integers, and truncates an integer result."""

    def work_item(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        total = blend([as_float(s) for s in pixels], dy, dx)
        return scalar.saturate(scalar.truncate(total), p.dtype) if p.quants else total

    layout = p.layout.lower()
    citation = f"{layout}/scale.cl: scale_bilinear_{layout}"
    return ResizeKernel("bilinear", citation, work_item, lanes=1, taps=_TAPS, whole_weight=ONE)


def of_quantized_planes(p: Resize) -> ResizeKernel:
    """The bilinear kernel for 8-bit NCHW, which blends real values and rounds up."""
    scale, offset = printed_scale(p.source.scale), zero_point(p.source)

    def work_item(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        real = blend([real_value(s, offset, scale) for s in pixels], dy, dx)
        return round_then_offset(scalar.divide(real, scale), offset, p.dtype, round_up)

    citation = "nchw/scale.cl: scale_bilinear_nchw"
    return ResizeKernel("NCHW bilinear", citation, work_item, lanes=1, taps=_TAPS, parameters={"divisor": scale})


def bilinear(p: Resize) -> ResizeKernel:
    """The bilinear kernel that the library picks for this type and layout."""
    p.require_one_alignment()
    p.require_same_quant()
    return of_quantized_planes(p) if p.quants and p.layout == "NCHW" else of_stored_values(p)


def nearest(p: Resize) -> ResizeKernel:
    """The kernel of a nearest resize, which copies."""
    p.require_one_alignment()
    p.require_same_quant()
    layout = p.layout.lower()
    return copy_nearest(f"{layout}/scale.cl: scale_nearest_neighbour_{layout}")


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `resize2d`: a kernel for each pair of data types that the target has."""
    data_types = (*BYTE_TYPES, DataType.F32)
    yield from resize_entries("nearest", nearest, data_types, OPENCL)
    yield from resize_entries("bilinear", bilinear, data_types, OPENCL)
