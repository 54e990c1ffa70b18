"""Resizing. Lanes run along the channels of an NHWC pixel; NCHW is all scalar code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array
from ...formats import BYTE_TYPES, DataType, zero_point
from ...kernel import Loop
from ...neon import vcvt_float, vcvta, vmla, vmul, vsub
from ...operators.quantize import Requantization
from ...operators.resize2d import Resize
from ...sampling import ResizeKernel, Stretch, Taps
from ..common.exponentials import MultiplyAdd, fused
from ..common.resizes import bilinear_taps, copy_nearest, rows_of, taps_around
from ..common.sequences import ONE, Rounding, narrow_to, real_value, round_then_offset
from ..common.verified import NEON
from ..target import Row, Verified
from .quantize import requantize


class Build(NamedTuple):
    """What the processor and its compiler decide."""

    multiply_add: MultiplyAdd  # in a position
    blend: Callable[[Sequence[Array], Array, Array], Array]  # scalar code's weighted sum: (pixels, dy, dx)
    vround: Rounding  # NHWC lanes, to an integer
    round: Rounding  # and their leftover loop


def corner_weights(dy: Array, dx: Array) -> list[Array]:
    """Of the top left, top right, bottom left and bottom right pixel."""
    top, left = ONE - dy, ONE - dx
    return [left * top, dx * top, left * dy, dx * dy]


def vblend(pixels: Sequence[Array], dy: Array, dx: Array) -> Array:
    weights = corner_weights(dy, dx)
    total = vmul(pixels[0], weights[0])
    for corner in 1, 2, 3:
        total = vmla(total, pixels[corner], weights[corner])
    return total


def fused_sum(values: Sequence[Array], weights: Sequence[Array]) -> Array:
    """A sum of four products as compilers fuse it: only the second product is rounded on its own."""
    total = scalar.multiply(values[1], weights[1])
    for corner in 0, 2, 3:
        total = scalar.fma(total, values[corner], weights[corner])
    return total


def fused_blend(pixels: Sequence[Array], dy: Array, dx: Array) -> Array:
    return fused_sum(pixels, corner_weights(dy, dx))


AARCH64 = Build(fused, fused_blend, vcvta, scalar.round_away)


def folded_taps(multiply_add: MultiplyAdd, axis: Stretch, outputs: Array) -> Taps:
    """The 8-bit NHWC kernels fold both half pixels into one offset, which rounds differently."""
    return taps_around(multiply_add(axis.centre * (axis.ratio - ONE), outputs.astype(FLOAT32), axis.ratio))


def of_floats(build: Build, p: Resize) -> ResizeKernel:
    def body(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return vblend(pixels, dy, dx)

    def leftover(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return build.blend(pixels, dy, dx)

    taps = partial(bilinear_taps, build.multiply_add)
    if p.layout == "NCHW":
        return ResizeKernel("float bilinear", "scale/neon/list.h: scale_bilinear_nchw", leftover, lanes=1, taps=taps)
    return ResizeKernel("float bilinear", "scale/neon/list.h: bilinear_neon_scale", body, leftover, 4, taps=taps)


def of_stored_values(build: Build, p: Resize) -> ResizeKernel:
    """NHWC with one quantization, which then needs no attention."""
    narrow = narrow_to(p.out.data_type)

    def body(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return narrow(build.vround(vblend([vcvt_float(v) for v in pixels], dy, dx)), p.dtype)

    def leftover(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return scalar.wrap(build.round(build.blend([scalar.to_float(s) for s in pixels], dy, dx)), p.dtype)

    source = "scale/neon/integer.cpp: u8_neon_scale_bilinear"
    taps = partial(folded_taps, build.multiply_add)
    return ResizeKernel("bilinear", source, body, leftover, taps=taps, whole_weight=ONE)


def through_floats(build: Build, rounding: Rounding, p: Resize) -> Loop:
    """Scalar code that dequantizes, blends and quantizes."""
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)

    def element(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        real = build.blend([real_value(s, source_offset, p.source.scale) for s in pixels], dy, dx)
        return round_then_offset(scalar.divide(real, p.out.scale), out_offset, p.dtype, rounding)

    return element


def requantizing(build: Build, p: Resize) -> ResizeKernel:
    """NHWC with two quantizations. Lanes add the offset before they round, and the leftover loop after."""
    source_offset, out_offset = np.float32(zero_point(p.source)), np.float32(zero_point(p.out))
    narrow = narrow_to(p.out.data_type)

    def body(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        real = vblend([vmul(vsub(vcvt_float(v), source_offset), p.source.scale) for v in pixels], dy, dx)
        return narrow(build.vround(vmla(out_offset, real, ONE / p.out.scale)), p.dtype)

    source, leftover = "scale/neon/qasymm8.cpp: qasymm8_neon_scale_bilinear", through_floats(build, build.round, p)
    return ResizeKernel("requantizing bilinear", source, body, leftover, taps=partial(folded_taps, build.multiply_add))


def of_planes(build: Build, p: Resize) -> ResizeKernel:
    """NCHW."""
    source, element = "CpuScaleKernel.cpp: scale_bilinear_qasymm_nchw", through_floats(build, scalar.round_away, p)
    return ResizeKernel("NCHW bilinear", source, element, lanes=1, taps=partial(bilinear_taps, build.multiply_add))


def bilinear(build: Build, p: Resize) -> ResizeKernel:
    p.require_one_alignment()
    if not p.quants:
        return of_floats(build, p)
    if p.layout == "NCHW":
        return of_planes(build, p)
    return requantizing(build, p) if p.requantizes else of_stored_values(build, p)


def nearest(p: Resize) -> ResizeKernel:
    """The library only copies, which is a defect if the quantizations differ. Then `quantize`'s scalar code follows."""
    p.require_one_alignment()
    copy = copy_nearest("scale/neon/list.h: " + ("nearest_neon_scale" if p.layout == "NHWC" else "scale_nearest_nchw"))
    if not p.requantizes:
        return copy
    requantization = requantize(narrow_to(p.out.data_type), Requantization(p.source, p.out))
    return replace(copy, name="requantizing nearest", body=requantization.all_scalar().body)


def rows_for(build: Build, verified: Verified) -> Iterator[Row]:
    data_types = (*BYTE_TYPES, DataType.F32)
    yield from rows_of("nearest", nearest, data_types, verified)
    yield from rows_of("bilinear", partial(bilinear, build), data_types, verified)


def rows() -> Iterator[Row]:
    return rows_for(AARCH64, NEON)
