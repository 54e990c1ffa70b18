"""Instructions that add, subtract and choose between two lanes."""

from __future__ import annotations

import numpy as np

from .. import simd
from ..checks import Array
from ..hooks import CLAMPED, WRAPPED
from .definition import exact, intrinsic, saturate, wrap
from .operands import FLOATS, INTEGERS, SIGNED, UP_TO_32_BITS, Lanes, WideLanes, resized


@intrinsic(INTEGERS + FLOATS, lambda a, b: a + b, WRAPPED)
def vadd(a: Lanes, b: Lanes) -> Array:
    """a + b. Integers wrap: 200 + 100 gives 44 in uint8."""
    return simd.vadd(a, b)


@intrinsic(INTEGERS + FLOATS, lambda a, b: a - b, WRAPPED)
def vsub(a: Lanes, b: Lanes) -> Array:
    """a - b. Integers wrap: 1 - 2 gives 255 in uint8."""
    return simd.vsub(a, b)


@intrinsic(INTEGERS, lambda a, b: a + b)
def vqadd(a: Lanes, b: Lanes) -> Array:
    """a + b, saturated: 200 + 100 gives 255 in uint8."""
    return saturate(exact(a) + exact(b), a.dtype)


@intrinsic(INTEGERS, lambda a, b: a - b)
def vqsub(a: Lanes, b: Lanes) -> Array:
    """a - b, saturated: 1 - 2 gives 0 in uint8."""
    return saturate(exact(a) - exact(b), a.dtype)


@intrinsic(UP_TO_32_BITS, lambda a, b: a + b, WRAPPED)
def vaddl(a: Lanes, b: Lanes) -> Array:
    """a + b in lanes of twice the width, where it always fits."""
    return simd.vadd(a.astype(resized(a.dtype, 2)), b)


@intrinsic(UP_TO_32_BITS, lambda a, b: a - b, WRAPPED)
def vsubl(a: Lanes, b: Lanes) -> Array:
    """a - b in lanes of twice the width. A negative difference of unsigned lanes wraps."""
    return simd.vsub(a.astype(resized(a.dtype, 2)), b)


@intrinsic(UP_TO_32_BITS, lambda a, b: a + b, WRAPPED)
def vaddw(a: WideLanes, b: Lanes) -> Array:
    """a + b, where `a` and the result are twice as wide as `b`. It wraps."""
    return simd.vadd(a, b)


@intrinsic(UP_TO_32_BITS, lambda a, b: a - b, WRAPPED)
def vsubw(a: WideLanes, b: Lanes) -> Array:
    """a - b, where `a` and the result are twice as wide as `b`. It wraps."""
    return simd.vsub(a, b)


@intrinsic(UP_TO_32_BITS, lambda a, b: (a + b) / 2)
def vhadd(a: Lanes, b: Lanes) -> Array:
    """(a + b) / 2, rounded down. The sum cannot overflow."""
    return wrap((exact(a) + exact(b)) >> 1, a.dtype)


@intrinsic(UP_TO_32_BITS, lambda a, b: (a + b) / 2)
def vrhadd(a: Lanes, b: Lanes) -> Array:
    """(a + b) / 2, rounded up. The sum cannot overflow."""
    return wrap((exact(a) + exact(b) + 1) >> 1, a.dtype)


@intrinsic(UP_TO_32_BITS + FLOATS, lambda a, b: abs(a - b), WRAPPED)
def vabd(a: Lanes, b: Lanes) -> Array:
    """The absolute difference of a and b. In signed lanes it can wrap."""
    return np.asarray(np.abs(a - b)) if a.dtype in FLOATS else wrap(abs(exact(a) - exact(b)), a.dtype)


@intrinsic(SIGNED + FLOATS, lambda v: abs(v), WRAPPED)
def vabs(v: Lanes) -> Array:
    """The absolute value. The lowest integer wraps to itself: -128 gives -128 in int8."""
    return np.asarray(np.abs(v))


@intrinsic(SIGNED, lambda v: abs(v))
def vqabs(v: Lanes) -> Array:
    """The absolute value, saturated: -128 gives 127 in int8."""
    return saturate(abs(exact(v)), v.dtype)


@intrinsic(SIGNED + FLOATS, lambda v: -v, WRAPPED)
def vneg(v: Lanes) -> Array:
    """-v. The lowest integer wraps to itself: -128 gives -128 in int8."""
    return np.asarray(-v)


@intrinsic(SIGNED, lambda v: -v)
def vqneg(v: Lanes) -> Array:
    """-v, saturated: -128 gives 127 in int8."""
    return saturate(-exact(v), v.dtype)


# These two are mostly used to clamp `a`, so a trace marks the lanes in which `b` took its place.
@intrinsic(UP_TO_32_BITS + FLOATS, lambda a, b: a, CLAMPED)
def vmax(a: Lanes, b: Lanes) -> Array:
    """The larger of a and b. It is NaN if either is, and 0.0 counts as larger than -0.0."""
    return np.where((a == b) & np.signbit(a), b, np.where(a == b, a, np.maximum(a, b)))


@intrinsic(UP_TO_32_BITS + FLOATS, lambda a, b: a, CLAMPED)
def vmin(a: Lanes, b: Lanes) -> Array:
    """The smaller of a and b. It is NaN if either is, and -0.0 counts as smaller than 0.0."""
    return np.where((a == b) & np.signbit(a), a, np.where(a == b, b, np.minimum(a, b)))
