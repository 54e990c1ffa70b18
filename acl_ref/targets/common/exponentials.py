"""The approximations of exp that softmax meets, for float32 x <= 0. They differ in the last bit or two.

Each splits x into n * ln 2 + r and evaluates a polynomial in r. The coefficients are facts about those libraries.
"""

from collections.abc import Callable

import numpy as np

from ...checks import FLOAT32, Array
from ...neon import vfma, vmla
from ...steps import implementation, step

# An exponential is one step of a trace, so its insides stay out of it.
_fma, _mla = implementation(vfma), implementation(vmla)


def _floats(*hexadecimal: str) -> list[np.float32]:
    return [np.float32(float.fromhex(text)) for text in hexadecimal]


_LOG2_E, _LN2_HIGH, _LN2_LOW = _floats("0x1.715476p0", "0x1.62e4p-1", "0x1.7f7d1cp-20")
_NEON = _floats("0x1.ffffecp-1", "0x1.fffdb6p-2", "0x1.555e66p-3", "0x1.573e2ep-5", "0x1.0e402p-7")
_GLIBC = [float.fromhex(text) for text in ("0x1.c6af84b912394p-5", "0x1.ebfce50fac4f3p-3", "0x1.62e42ff0c52d6p-1")]
_SLEEF = np.array(
    [1.9852761761285e-4, 1.39304355252534e-3, 8.3333607763052e-3, 0.04166648536920547, 1 / 6, 0.5], FLOAT32
)


def _remainder(x: Array, n: Array, multiply_add: Callable[..., Array]) -> Array:
    return multiply_add(multiply_add(x, n, -_LN2_HIGH), n, -_LN2_LOW)


@step
def vexp(x: Array) -> Array:
    """ACL's own, for vector lanes. Below -86.64 it gives 0."""
    kept = np.maximum(x, np.float32(-87))
    rounder = np.float32(2**23 + 127)  # adding it leaves no fractional bits
    n = _fma(rounder, kept, _LOG2_E) - rounder
    r = _remainder(kept, n, _fma)
    c1, c2, c3, c4, c5 = _NEON
    tail = _fma(_fma(c2, r, c3), _fma(c4, r, c5), r * r)
    power = np.ldexp(np.float32(1), n.astype(np.int32))
    return np.where(x < np.float32(-86.64), np.float32(0), _fma(power, _fma(c1 * r, tail, r * r), power))


@step
def expf(x: Array) -> Array:
    """glibc's, for the leftover loop. It works in float64, in steps of 1/32."""
    exponent = np.maximum(x, -200).astype(np.float64) * float.fromhex("0x1.71547652b82fep0")
    n = np.rint(exponent * 32) / 32
    r = exponent - n
    result: Array = ((_GLIBC[0] * r + _GLIBC[1]) * (r * r) + (_GLIBC[2] * r + 1)) * np.exp2(n)
    return result.astype(FLOAT32)


def _sleef(x: Array, multiply_add: Callable[..., Array]) -> Array:
    kept = x.clip(np.float32(-105), np.float32(105))
    n = np.rint(kept * _LOG2_E)
    r = _remainder(kept, n, multiply_add)
    tail = _SLEEF[0]
    for coefficient in _SLEEF[1:]:
        tail = multiply_add(coefficient, r, tail)
    result: Array = np.ldexp(1 + multiply_add(r, r * r, tail), n.astype(np.int32))
    return result


@step
def exp(x: Array) -> Array:
    """PoCL's for vectors, which is SLEEF's. OpenCL allows 3 ulp, so another device may differ."""
    return _sleef(x, _fma)


@step
def scalar_exp(x: Array) -> Array:
    """PoCL's for single values: the same polynomial, with every product rounded."""
    return _sleef(x, _mla)


@step
def exact_exp(x: Array) -> Array:
    """For float softmax, whose results have a tolerance."""
    result: Array = np.exp(x)
    return result
