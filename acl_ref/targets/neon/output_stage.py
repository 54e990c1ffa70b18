"""The output stages. A loop takes the accumulators with their bias added, and then the multiplier and the shift."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType
from ...hooks import hookable, standing_for
from ...kernel import Kernel
from ...multiplier import PerChannel, left_and_right
from ...parameters.stage import FIXED_POINT, FLOAT, INTEGER, Stage
from ...simd import vadd, vclamp, vmul, vqmovn, vqrdmulh, vrshr_away, vshl, vshr
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON, OPENCL
from ..target import Entry


def without_equal_bounds(p: Stage) -> Stage:
    """The stage without its bounds if they are equal, for the kernels that read that as "no bounds"."""
    return p._replace(bounds=None) if p.bounds and p.bounds[0] == p.bounds[1] else p


def integer_scale(narrow: Narrow, p: Stage) -> Kernel:
    """The kernel that computes ((acc + offset) * multiplier) >> shift."""
    p = without_equal_bounds(p)

    def body(acc: Array, multiplier: int, shift: int) -> Array:
        v = vshr(vmul(vadd(acc, p.offset), multiplier), shift)
        v = narrow(v, p.dtype)
        return vclamp(v, *p.bounds) if p.bounds else v

    def leftover(acc: Array, multiplier: int, shift: int) -> Array:
        s = scalar.shift_right(scalar.multiply(scalar.add(acc, p.offset), multiplier), shift)
        s = scalar.saturate(s, p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "CpuGemmLowpQuantizeDownInt32ScaleKernel.cpp: run_internal"
    return Kernel("integer-scale stage", citation, body, leftover, constants=p.constants)


@hookable
def rescale(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """Compute v * multiplier / 2**31 / 2**shift, rounding twice: after the product, and after the shift."""
    left, right = left_and_right(shift)
    v = vqrdmulh(v if left is None else vshl(v, left), multiplier)
    return v if right is None else vrshr_away(v, right)


@standing_for(rescale)
def scalar_rescale(s: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """`rescale` as scalar code does it, with the same results."""
    left, right = left_and_right(shift)
    s = scalar.doubling_high_multiply(s if left is None else scalar.shift_left(s, left), multiplier)
    return s if right is None else scalar.rounding_shift(s, right)


def fixed_point(narrow: Narrow, p: Stage) -> Kernel:
    """The kernel that rescales each accumulator, adds the zero point, saturates, and clamps to the bounds."""

    def body(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        v = rescale(acc, multiplier, shift)
        v = narrow(vadd(v, p.offset) if p.offset else v, p.dtype)
        return vclamp(v, *p.bounds) if p.bounds else v

    def leftover(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        s = scalar_rescale(acc, multiplier, shift)
        s = scalar.saturate(scalar.add(s, p.offset) if p.offset else s, p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "NEAsymm.h: finalize_quantization"
    return Kernel("fixed-point stage", citation, body, leftover, constants=p.constants, monotonic=p.cannot_wrap)


@standing_for(rescale)
def rescale_in_64_bits(s: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """`rescale` with a 64-bit product, so that a left shift does not wrap and the product does not saturate."""
    left, right = left_and_right(shift)
    s = scalar.multiply_high(s, multiplier, 0 if left is None else left)
    return s if right is None else scalar.rounding_shift(s, right)


def fixed_point_16(p: Stage) -> Kernel:
    """The fixed-point stage to QSYMM16. It has eight lanes, and its leftover loop multiplies in 64 bits."""

    def leftover(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        s = scalar.saturate(rescale_in_64_bits(acc, multiplier, shift), p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "NESymm.h: finalize_quantization_int16"
    return replace(fixed_point(vqmovn, p), source=citation, leftover=leftover, lanes=8, monotonic=False)


def float_scale(p: Stage) -> Kernel:
    """The kernel that computes round(acc * multiplier + offset) in float32. Only OpenCL has it; Neon borrows it."""

    def work_item(acc: Array, multiplier: np.float32) -> Array:
        real = scalar.fma(np.float32(p.offset), scalar.to_float(acc), multiplier)
        s = scalar.saturate(scalar.round_away(real), p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "gemmlowp.cl: gemmlowp_output_stage_quantize_down_float"
    return Kernel("float stage", citation, work_item, lanes=1, constants={"multiplier": p.multiplier}, monotonic=True)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `output_stage`: a kernel for each pair of data types that the target has."""
    for out in BYTE_TYPES:
        yield Entry(DataType.S32, out, partial(integer_scale, narrow_to(out)), NEON, INTEGER)
        yield Entry(DataType.S32, out, partial(fixed_point, narrow_to(out)), NEON, FIXED_POINT)
        yield Entry(DataType.S32, out, float_scale, OPENCL, FLOAT)
    yield Entry(DataType.S32, DataType.QSYMM16, fixed_point_16, NEON, FIXED_POINT)
