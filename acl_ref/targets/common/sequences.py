"""Short sequences of instructions that many kernels have. Each is a step, since back ends get them wrong as a whole."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ... import neon, scalar
from ...checks import FLOAT32, Array, Dtype, Value
from ...formats import DataType, Quant
from ...hooks import hookable, standing_for

Narrow: TypeAlias = Callable[[Array, Dtype], Array]
Rounding: TypeAlias = Callable[[Array], Array]

ONE = np.float32(1)
_MAX_RATIO = np.float32(2**23)


def narrow_to(out: DataType) -> Narrow:
    """The saturating narrow, which is all that tells a uint8 kernel from an int8 one."""
    return neon.vqmovun if out.min == 0 else neon.vqmovn


def vas_float(v: Array) -> Array:
    return v if v.dtype is FLOAT32 else neon.vcvt_float(v)


def as_float(s: Array) -> Array:
    return s if s.dtype is FLOAT32 else scalar.to_float(s)


@hookable
def vtimes_reciprocal(v: Array, divisor: Value) -> Array:
    """How vector lanes divide."""
    return neon.vmul(v, ONE / divisor)


@standing_for(vtimes_reciprocal)
def times_reciprocal(s: Array, divisor: Value) -> Array:
    return scalar.multiply(s, ONE / divisor)


@hookable
def vround_then_offset(v: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    """The offset is added to the rounded integer, so it cannot move a tie. The sum saturates to `dtype`."""
    return neon.vqadd_narrow(rounding(v), offset, dtype)


@standing_for(vround_then_offset)
def round_then_offset(s: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    return scalar.add_saturate(rounding(s), offset, dtype)


def real_value(s: Array, offset: int, scale: Value) -> Array:
    """scale * (s - offset). The difference is exact in float32, so only the product rounds."""
    s = scalar.to_float(s)
    return scalar.multiply(scalar.subtract(s, np.float32(offset)) if offset else s, scale)


def scale_pair(source: Quant, out: Quant) -> tuple[np.float32, np.float32]:
    """(input scale, output scale). Past 2**23 a folded offset would overflow, and all but real 0 saturates anyway."""
    return (source.scale, out.scale) if source.scale / out.scale < _MAX_RATIO else (np.float32(2**16), ONE)
