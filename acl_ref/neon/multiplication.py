"""Instructions that multiply and divide."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from .. import simd
from ..checks import FLOAT32, FLOAT32_MIN_NORMAL, FLOAT64, INT32, Array, Dtype
from ..hooks import WRAPPED
from .definition import intrinsic
from .operands import FLOATS, UP_TO_32_BITS, Lanes, WideLanes, bits, lane_types, resized

_FIXED_POINT = lane_types("i", 16, 32)


@intrinsic(UP_TO_32_BITS + FLOATS, lambda a, b: a * b, WRAPPED)
def vmul(a: Lanes, b: Lanes) -> Array:
    """a * b. Integers wrap."""
    return simd.vmul(a, b)


@intrinsic((*UP_TO_32_BITS, FLOAT32, FLOAT64), lambda total, a, b: total + a * b, WRAPPED)
def vmla(total: Lanes, a: Lanes, b: Lanes) -> Array:
    """total + a * b. Integers wrap. Floats round twice: after the product, and after the sum."""
    return simd.vmla(total, a, b)


@intrinsic((*UP_TO_32_BITS, FLOAT32, FLOAT64), lambda total, a, b: total - a * b, WRAPPED)
def vmls(total: Lanes, a: Lanes, b: Lanes) -> Array:
    """total - a * b. Integers wrap. Floats round twice: after the product, and after the difference."""
    return simd.vmla(total, -a, b)


@intrinsic(UP_TO_32_BITS, lambda a, b: a * b)
def vmull(a: Lanes, b: Lanes) -> Array:
    """a * b in lanes of twice the width, where it always fits."""
    return simd.vmul(a.astype(resized(a.dtype, 2)), b)


@intrinsic(UP_TO_32_BITS, lambda total, a, b: total + a * b, WRAPPED)
def vmlal(total: WideLanes, a: Lanes, b: Lanes) -> Array:
    """total + a * b, where `total` and the result are twice as wide as `a` and `b`. The sum wraps."""
    return simd.vmla(total, a.astype(total.dtype), b)


def _high_half_exactly(a: Fraction, b: Fraction, *, width: int) -> Fraction:
    """The upper `width` bits of 2 * a * b, with the lower bits as a fraction."""
    return 2 * a * b / (1 << width)


@intrinsic(_FIXED_POINT, _high_half_exactly)
def vqdmulh(a: Lanes, b: Lanes) -> Array:
    """a * b / 2**31 for int32, or a * b / 2**15 for int16, rounded down. Only the lowest value squared saturates."""
    b_as_int32 = b.astype(INT32) << (32 - bits(b.dtype))  # the same fraction, with more bits
    return simd.saturated(simd.vqdmulh(a.astype(INT32), b_as_int32), a.dtype)


@intrinsic(_FIXED_POINT, _high_half_exactly)
def vqrdmulh(a: Lanes, b: Lanes) -> Array:
    """a * b / 2**31 for int32, or a * b / 2**15 for int16, to the nearest integer, with ties up.

    Only the lowest value squared saturates.
    """
    return simd.vqrdmulh(a, b)


@intrinsic(FLOATS, lambda total, a, b: total + a * b)
def vfma(total: Lanes, a: Lanes, b: Lanes) -> Array:
    """total + a * b, rounded once."""
    if a.dtype == FLOAT32:
        result = simd.vfma(total, a, b)
        # The kernels' quick way can round a subnormal result twice.
        if not np.any((result != 0) & (np.abs(result) <= FLOAT32_MIN_NORMAL)):
            return result
    return np.array(np.vectorize(_fused_multiply_add, [float], excluded={3})(total, a, b, a.dtype), a.dtype)


def _fused_multiply_add(total: float, a: float, b: float, dtype: Dtype) -> float:
    """One lane of total + a * b, computed exactly and then rounded to the precision of `dtype`."""
    total, a, b = float(total), float(a), float(b)
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return total + a * b  # the product is exact
    if not math.isfinite(total):
        return total
    value, limits = Fraction(total) + Fraction(a) * Fraction(b), np.finfo(dtype)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()  # the denominator is a power of two
    spacing = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    magnitude = round(abs(value) / spacing) * spacing
    return (-1 if value < 0 else 1) * (float(magnitude) if magnitude <= float(limits.max) else math.inf)


@intrinsic(FLOATS, lambda a, b: a / b if b else math.nan)
def vdiv(a: Lanes, b: Lanes) -> Array:
    """a / b, correctly rounded. Neon cannot divide integers."""
    return np.asarray(a / b)
