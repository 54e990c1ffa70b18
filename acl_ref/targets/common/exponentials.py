"""The approximations of exp that the runtimes use for float32. They differ in the last bit or two.

Each splits x into n * ln 2 + r and evaluates a polynomial in r. The coefficients are facts about those libraries.
"""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from ... import scalar
from ...checks import FLOAT32, FLOAT64, INT32, Array, Value
from ...hooks import implementation, instruction

MultiplyAdd: TypeAlias = Callable[[Value, Array, Value], Array]  # total + a * b

# A trace shows an exponential as one instruction, so the multiply-adds inside it are not hookable.
fused, unfused = implementation(scalar.fma), implementation(scalar.multiply_add)


def floats(*hexadecimal: str) -> list[np.float32]:
    """Float32 constants from their hexadecimal text."""
    return [np.float32(float.fromhex(text)) for text in hexadecimal]


LOG2_E, _LN2_HIGH, _LN2_LOW = floats("0x1.715476p0", "0x1.62e4p-1", "0x1.7f7d1cp-20")
_NEON = floats("0x1.ffffecp-1", "0x1.fffdb6p-2", "0x1.555e66p-3", "0x1.573e2ep-5", "0x1.0e402p-7")
_NEON_LOWEST, _NEON_HIGHEST = np.float32(-86.64), np.float32(88.37)
_GLIBC = [float.fromhex(text) for text in ("0x1.c6af84b912394p-5", "0x1.ebfce50fac4f3p-3", "0x1.62e42ff0c52d6p-1")]
# 2 ** (i / 32), worked out in decimal so that the host's libm has no say.
_POWERS = np.array([float(Context(prec=30).power(2, Decimal.from_float(i / 32))) for i in range(32)])
_SLEEF = np.array(
    [1.9852761761285e-4, 1.39304355252534e-3, 8.3333607763052e-3, 0.04166648536920547, 1 / 6, 0.5], FLOAT32
)


def _ideal(x: Fraction) -> float:
    """The true exponential, which a trace compares an approximation with."""
    return math.exp(min(x, Fraction(700)))  # far past float32, and within float64


def _remainder(x: Array, n: Array, multiply_add: MultiplyAdd) -> Array:
    """x - n * ln 2, with ln 2 in two parts so that little is lost."""
    return multiply_add(multiply_add(x, n, -_LN2_HIGH), n, -_LN2_LOW)


def acl_exp(x: Array, multiply_add: MultiplyAdd) -> Array:
    """ACL's exponential (NEMath.inl: vexpq_f32). Below -86.64 it gives 0, and above 88.37 infinity."""
    kept = x.clip(_NEON_LOWEST, _NEON_HIGHEST)
    rounder = np.float32(2**23 + 127)  # adding it leaves no fractional bits
    n = multiply_add(rounder, kept, LOG2_E) - rounder
    r = _remainder(kept, n, multiply_add)
    c1, c2, c3, c4, c5 = _NEON
    tail = multiply_add(multiply_add(c2, r, c3), multiply_add(c4, r, c5), r * r)
    power = np.ldexp(np.float32(1), n.astype(INT32))
    result = multiply_add(power, multiply_add(c1 * r, tail, r * r), power)
    return np.where(x < _NEON_LOWEST, np.float32(0), np.where(x > _NEON_HIGHEST, np.float32(np.inf), result))


@instruction(_ideal)
def vexp(x: Array) -> Array:
    """ACL's exponential for vector lanes on AArch64, which fuses its multiply-adds."""
    return acl_exp(x, fused)


@instruction(_ideal)
def vexp_unfused(x: Array) -> Array:
    """ACL's exponential for vector lanes on Armv7, where every product is rounded."""
    return acl_exp(x, unfused)


@instruction(_ideal)
def expf(x: Array) -> Array:
    """glibc's exponential, which scalar code calls. It works in float64, with a table of 32 powers of two."""
    exponent = x.astype(FLOAT64).clip(-200, 200) * float.fromhex("0x1.71547652b82fep0")
    n = np.rint(exponent * 32)
    r, thirty_seconds = exponent - n / 32, n.astype(INT32)
    polynomial = (_GLIBC[0] * r + _GLIBC[1]) * (r * r) + (_GLIBC[2] * r + 1)
    return np.asarray(np.ldexp(polynomial * _POWERS.take(thirty_seconds & 31), thirty_seconds >> 5), FLOAT32)


def sleef_exp(x: Array, multiply_add: MultiplyAdd) -> Array:
    """The exponential of the SLEEF maths library, with the given kind of multiply-add."""
    kept = x.clip(np.float32(-105), np.float32(105))
    n = np.rint(kept * LOG2_E)
    r = _remainder(kept, n, multiply_add)
    tail = _SLEEF[0]
    for coefficient in _SLEEF[1:]:
        tail = multiply_add(coefficient, r, tail)
    return np.asarray(np.ldexp(1 + multiply_add(r, r * r, tail), n.astype(INT32)))


@instruction(_ideal)
def exp(x: Array) -> Array:
    """PoCL's exponential for vectors, which is SLEEF's. OpenCL allows 3 ulp, so another device may differ."""
    return sleef_exp(x, fused)


@instruction(_ideal)
def scalar_exp(x: Array) -> Array:
    """PoCL's exponential for single values: SLEEF's polynomial, with every product rounded."""
    return sleef_exp(x, unfused)
