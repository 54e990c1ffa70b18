"""Conversion to and from float16. NumPy converts one element at a time, so large blocks take a longer, quicker way."""

from functools import cache

import numpy as np

from . import tables
from .checks import Array

_EXPONENT, _MAGNITUDE = np.uint32(0x7F800000), np.uint32(0x7FFFFFFF)
_DROPPED = 13  # a float32 has 23 fractional bits and a half has 10
_SMALLEST_NORMAL, _OVERFLOW = np.array([2.0**-14, 2.0**16], np.float32).view(np.uint32)


@cache
def _every_half() -> Array:
    return tables.every_value(np.dtype(np.float16)).astype(np.float32)


def widened(v: Array, out: Array | None) -> Array:
    """float16 to float32."""
    return tables.by_bits(_every_half(), v, out)


def rounded(v: Array) -> Array:
    """float32 to float16, ties to even."""
    bits = v.view(np.uint32)
    magnitude = bits & _MAGNITUDE
    if magnitude.max() > _EXPONENT:
        return v.astype(np.float16)  # which keeps what it can of each NaN
    magnitude.clip(np.uint32(0), _OVERFLOW, magnitude)
    # Adding a power of two whose last bit is worth one step of the half rounds, and leaves the steps in the low bits.
    total = (magnitude & _EXPONENT).clip(_SMALLEST_NORMAL, _OVERFLOW)
    total += _DROPPED << 23
    np.add(total.view(np.float32), magnitude.view(np.float32), total.view(np.float32))
    total += total >> _DROPPED  # the exponent goes above them, and takes their carry
    half = total.astype(np.uint16)
    half -= np.uint16((int(_SMALLEST_NORMAL) + (_DROPPED << 23)) >> _DROPPED & 0xFFFF)
    half |= np.signbit(v).astype(np.uint16) << 15
    return half.view(np.float16)
