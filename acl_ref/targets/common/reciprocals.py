"""How ACL's vector lanes find 1 / x without dividing, for positive float32 x."""

import math
from fractions import Fraction

import numpy as np

from ...checks import FLOAT32, INT32, Array
from ...hooks import instruction
from .exponentials import MultiplyAdd, fused, unfused


def _ideal(x: Fraction) -> Fraction | float:
    """The true reciprocal, which a trace compares the approximation with."""
    return 1 / x if x else math.nan


def _estimate(x: Array) -> Array:
    """vrecpe: the reciprocal, to 9 bits, of the middle of the 9-bit interval that holds x."""
    significand, exponent = np.frexp(x)
    middle = 2 * (significand * 512).astype(INT32) + 1  # in 1024ths
    reciprocal = (2**19 // middle + 1) >> 1  # in 256ths
    return np.asarray(np.ldexp(reciprocal.astype(FLOAT32), -8 - exponent))


def acl_reciprocal(x: Array, multiply_add: MultiplyAdd) -> Array:
    """ACL's 1 / x (NEMath.inl: vinvq_f32): a 9-bit estimate, refined twice by Newton's method."""
    reciprocal = _estimate(x)
    for _ in range(2):
        reciprocal = multiply_add(np.float32(2), -x, reciprocal) * reciprocal
    return np.where(np.isinf(x), np.float32(0), reciprocal)


@instruction(_ideal)
def vinv(x: Array) -> Array:
    """ACL's 1 / x for vector lanes on AArch64."""
    return acl_reciprocal(x, fused)


@instruction(_ideal)
def vinv_unfused(x: Array) -> Array:
    """ACL's 1 / x for vector lanes on Armv7, where vrecps rounds its product."""
    return acl_reciprocal(x, unfused)
