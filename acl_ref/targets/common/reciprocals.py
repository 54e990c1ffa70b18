"""How ACL's vector lanes find 1 / x without dividing, for positive float32 x."""

import math
from fractions import Fraction

import numpy as np

from ...checks import FLOAT32, INT32, Array
from ...hooks import instruction
from .exponentials import MultiplyAdd, fused, unfused


def _ideal(x: Fraction) -> Fraction | float:
    return 1 / x if x else math.nan


def _estimate(x: Array) -> Array:
    """vrecpe: the reciprocal, to 9 bits, of the middle of the 9-bit interval that holds x."""
    significand, exponent = np.frexp(x)
    middle = 2 * (significand * 512).astype(INT32) + 1  # in 1024ths
    reciprocal = (2**19 // middle + 1) >> 1  # in 256ths
    return np.asarray(np.ldexp(reciprocal.astype(FLOAT32), -8 - exponent))


def acl_reciprocal(x: Array, multiply_add: MultiplyAdd) -> Array:
    """NEMath.inl: vinvq_f32. Two steps of Newton's method, each a vrecps and a product, refine the estimate."""
    reciprocal = _estimate(x)
    for _ in range(2):
        reciprocal = multiply_add(np.float32(2), -x, reciprocal) * reciprocal
    return np.where(np.isinf(x), np.float32(0), reciprocal)


@instruction(_ideal)
def vinv(x: Array) -> Array:
    return acl_reciprocal(x, fused)


@instruction(_ideal)
def vinv_unfused(x: Array) -> Array:
    """On Armv7, vrecps rounds its product."""
    return acl_reciprocal(x, unfused)
