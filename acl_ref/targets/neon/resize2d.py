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
from ...parameters.conversions import Requantization
from ...parameters.resize import Resize
from ...sampling import ResizeKernel, Stretch, Taps
from ...simd import vcvt_float, vcvta, vmla, vmul
from ..common.exponentials import MultiplyAdd, fused
from ..common.resizes import bilinear_taps, copy_nearest, resize_entries, taps_around
from ..common.sequences import ONE, Rounding, narrow_to, real_value
from ..common.verified import NEON
from ..target import Entry, Verified
from .quantize import requantize
from .real_values import quantize, vdequantize


class Build(NamedTuple):
    """The parts of the resize kernels in which AArch64 and Armv7 differ."""

    multiply_add: MultiplyAdd  # in a position
    blend: Callable[[Sequence[Array], Array, Array], Array]  # scalar code's weighted sum: (pixels, dy, dx)
    vround: Rounding  # NHWC lanes, to an integer
    round: Rounding  # and their leftover loop


def corner_weights(dy: Array, dx: Array) -> list[Array]:
    """The weights of the top left, top right, bottom left and bottom right pixel in a bilinear blend."""
    top, left = ONE - dy, ONE - dx
    return [left * top, dx * top, left * dy, dx * dy]


def vblend(pixels: Sequence[Array], dy: Array, dx: Array) -> Array:
    """The weighted sum of four pixels in vector lanes, with every product rounded."""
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
    """The weighted sum of four pixels in scalar code on AArch64, where the compiler fuses."""
    return fused_sum(pixels, corner_weights(dy, dx))


AARCH64 = Build(fused, fused_blend, vcvta, scalar.round_away)


def folded_taps(multiply_add: MultiplyAdd, axis: Stretch, outputs: Array) -> Taps:
    """The pixels that each output blends, as the 8-bit NHWC kernels find them.

    They fold the input's and the output's half pixel into one offset, which rounds differently.
    """
    return taps_around(multiply_add(axis.centre * (axis.ratio - ONE), outputs.astype(FLOAT32), axis.ratio))


def of_floats(cpu: Build, p: Resize) -> ResizeKernel:
    """The bilinear kernel for F32."""

    def body(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return vblend(pixels, dy, dx)

    def leftover(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return cpu.blend(pixels, dy, dx)

    taps = partial(bilinear_taps, cpu.multiply_add)
    if p.layout == "NCHW":
        return ResizeKernel("float bilinear", "scale/neon/list.h: scale_bilinear_nchw", leftover, lanes=1, taps=taps)
    return ResizeKernel("float bilinear", "scale/neon/list.h: bilinear_neon_scale", body, leftover, lanes=4, taps=taps)


def of_stored_values(cpu: Build, p: Resize) -> ResizeKernel:
    """The bilinear NHWC kernel for an output with the input's quantization, which blends the stored integers."""
    narrow = narrow_to(p.out.data_type)

    def body(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return narrow(cpu.vround(vblend([vcvt_float(v) for v in pixels], dy, dx)), p.dtype)

    def leftover(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        return scalar.wrap(cpu.round(cpu.blend([scalar.to_float(s) for s in pixels], dy, dx)), p.dtype)

    citation = "scale/neon/integer.cpp: u8_neon_scale_bilinear"
    taps = partial(folded_taps, cpu.multiply_add)
    return ResizeKernel("bilinear", citation, body, leftover, taps=taps, whole_weight=ONE)


def blend_of_real_values(cpu: Build, rounding: Rounding, p: Resize) -> Loop:
    """Scalar code that dequantizes, blends and quantizes."""

    def element(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        real_pixels = [real_value(s, zero_point(p.source), p.source.scale) for s in pixels]
        return quantize(cpu.blend(real_pixels, dy, dx), p.out, rounding)

    return element


def requantizing(cpu: Build, p: Resize) -> ResizeKernel:
    """The bilinear NHWC kernel for an output with another quantization.

    Its lanes add the zero point before they round, and its leftover loop after.
    """
    out_offset = np.float32(zero_point(p.out))
    narrow = narrow_to(p.out.data_type)

    def body(*operands: Array) -> Array:
        *pixels, dy, dx = operands
        real = vblend([vdequantize(v, p.source) for v in pixels], dy, dx)
        return narrow(cpu.vround(vmla(out_offset, real, ONE / p.out.scale)), p.dtype)

    citation = "scale/neon/qasymm8.cpp: qasymm8_neon_scale_bilinear"
    leftover = blend_of_real_values(cpu, cpu.round, p)
    return ResizeKernel("requantizing bilinear", citation, body, leftover, taps=partial(folded_taps, cpu.multiply_add))


def of_planes(cpu: Build, p: Resize) -> ResizeKernel:
    """The bilinear kernel for 8-bit NCHW, which is scalar code that blends real values."""
    citation = "CpuScaleKernel.cpp: scale_bilinear_qasymm_nchw"
    element = blend_of_real_values(cpu, scalar.round_away, p)
    taps = partial(bilinear_taps, cpu.multiply_add)
    kernel = ResizeKernel("NCHW bilinear", citation, element, lanes=1, taps=taps)
    # With one quantization the result is nearly the blend of the stored values, unless the real values overflow.
    nearly_blends = not p.requantizes and p.source.scale < 2.0**100
    return replace(kernel, whole_weight=ONE, blends_exactly=False) if nearly_blends else kernel


def bilinear(cpu: Build, p: Resize) -> ResizeKernel:
    """The bilinear kernel that the library picks for this type, layout and quantization."""
    p.require_one_alignment()
    if not p.quants:
        return of_floats(cpu, p)
    if p.layout == "NCHW":
        return of_planes(cpu, p)
    return requantizing(cpu, p) if p.requantizes else of_stored_values(cpu, p)


def nearest(p: Resize) -> ResizeKernel:
    """The kernel of a nearest resize, followed by `quantize`'s scalar code if the quantizations differ.

    The library only copies even then, which is a defect.
    """
    p.require_one_alignment()
    function = "nearest_neon_scale" if p.layout == "NHWC" else "scale_nearest_nchw"
    copy = copy_nearest(f"scale/neon/list.h: {function}")
    if not p.requantizes:
        return copy
    requantization = requantize(narrow_to(p.out.data_type), Requantization(p.source, p.out))
    body = requantization.all_scalar().body
    return replace(copy, name="requantizing nearest", body=body, parameters=requantization.parameters)


def entries_for(cpu: Build, verified: Verified) -> Iterator[Entry]:
    """The entries of both kinds of resize, for one build of the library."""
    data_types = (*BYTE_TYPES, DataType.F32)
    yield from resize_entries("nearest", nearest, data_types, verified)
    yield from resize_entries("bilinear", partial(bilinear, cpu), data_types, verified)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `resize2d`: a kernel for each pair of data types that the target has."""
    return entries_for(AARCH64, NEON)
