"""Short sequences of instructions that many kernels share. Some are hookable, since back ends get them wrong whole."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ... import scalar, simd
from ...checks import FLOAT32, INT32, Array, Dtype, Value
from ...formats import DataType, Quant, zero_point
from ...hooks import hookable, standing_for

Narrow: TypeAlias = Callable[[Array, Dtype], Array]
Rounding: TypeAlias = Callable[[Array], Array]

ONE = np.float32(1)
_MAX_RATIO = np.float32(2**23)


def narrow_to(out: DataType) -> Narrow:
    """The saturating narrow to `out`: vqmovun for uint8, and vqmovn for int8.

    It is all that tells their kernels apart.
    """
    return simd.vqmovun if out.min == 0 else simd.vqmovn


def vas_float(v: Array) -> Array:
    """Vector lanes as float32, converted only if they are of another type."""
    return v if v.dtype is FLOAT32 else simd.vcvt_float(v)


def as_float(s: Array) -> Array:
    """Scalar values as float32, converted only if they are of another type."""
    return s if s.dtype is FLOAT32 else scalar.to_float(s)


@hookable
def vtimes_reciprocal(v: Array, divisor: Value) -> Array:
    """Divide as vector lanes do, by multiplying with the rounded reciprocal."""
    return simd.vmul(v, ONE / divisor)


@standing_for(vtimes_reciprocal)
def times_reciprocal(s: Array, divisor: Value) -> Array:
    """Multiply by the rounded reciprocal of `divisor`, in scalar code."""
    return scalar.multiply(s, ONE / divisor)


@hookable
def vround_then_offset(v: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    """Round lanes to integers, add the zero point, and saturate to `dtype`. Added last, it cannot move a tie."""
    return simd.vqadd_narrow(rounding(v), offset, dtype)


@standing_for(vround_then_offset)
def round_then_offset(s: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    """Round to an integer, add the zero point, and saturate to `dtype`, in scalar code."""
    return scalar.add_saturate(rounding(s), offset, dtype)


def centred(s: Array, quant: Quant) -> Array:
    """Stored values minus their zero point, as int32."""
    return scalar.subtract(scalar.widen(s, INT32), zero_point(quant))


def real_value(s: Array, offset: int, scale: Value) -> Array:
    """Dequantize in scalar code: scale * (s - offset). The difference is exact, so only the product rounds."""
    s = scalar.to_float(s)
    return scalar.multiply(scalar.subtract(s, np.float32(offset)) if offset else s, scale)


def scale_pair(source: Quant, out: Quant) -> tuple[np.float32, np.float32]:
    """The (input scale, output scale) for a kernel that folds the two into one.

    From a ratio of 2**23 the folded zero point would overflow. All but real 0 saturates there, so a smaller ratio is
    returned that gives the same results.
    """
    return (source.scale, out.scale) if source.scale / out.scale < _MAX_RATIO else (np.float32(2**16), ONE)
