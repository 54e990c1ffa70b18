"""The approximations of tanh that the runtimes use for float32. None calls the host's libm."""

import math

import numpy as np

from ...checks import FLOAT32, FLOAT64, INT32, Array
from ...hooks import instruction
from ...parameters.activation import TANH_SERIES_END
from .exponentials import LOG2_E, MultiplyAdd, acl_exp, floats, fused, sleef_exp, unfused
from .reciprocals import acl_reciprocal

_ALL_BUT_ONE = np.float32(10)  # from here on, tanh rounds to 1
_LN2_HIGH, _LN2_LOW, _HALF_LN2 = floats("0x1.62e3p-1", "0x1.2fefa2p-17", "0x1.62e43p-2")
_EXPM1 = floats("-0x1.afdb76p-23", "0x1.0cfca8p-18", "-0x1.4ce19ap-14", "0x1.a01a02p-10", "-0x1.111112p-5")
# libclc's rational functions of x * x, each below 0.9 and above it. The highest power comes first.
_NUMERATOR = np.array(
    [(4.89163109e-5, 3.82753499e-5), (-1.46283560e-3, -1.23256442e-3), (-0.281928061, -0.240698587)], FLOAT32
)
_DENOMINATOR = np.array([(0.342701794, 0.292529069), (0.845784193, 0.722097385)], FLOAT32)
_LIBCLC_FLAT, _BELOW_ONE = floats("0x1.0a2b24p3", "0x1.fffffep-1")  # above the first, it gives the second


def _ideal(x: float) -> float:
    """The true tanh, which a trace compares an approximation with."""
    return math.tanh(x)


def _acl_tanh(x: Array, multiply_add: MultiplyAdd) -> Array:
    """ACL's tanh (NEMath.inl: vtanhq_f32): a series near 0, and (exp(2x) - 1) / (exp(2x) + 1) elsewhere.

    Just above the series' end, the subtraction leaves it up to 80 ulp off.
    """
    x = x.clip(-_ALL_BUT_ONE, _ALL_BUT_ONE)
    exponential = acl_exp(2 * x, multiply_add)
    quotient = (exponential - 1) * acl_reciprocal(exponential + 1, multiply_add)
    series = x * (1 - np.float32(0.3333333) * (x * x))
    return np.asarray(np.where(np.abs(x) > TANH_SERIES_END, quotient, series))


@instruction(_ideal)
def vtanh(x: Array) -> Array:
    """ACL's tanh for vector lanes on AArch64."""
    return _acl_tanh(x, fused)


@instruction(_ideal)
def vtanh_unfused(x: Array) -> Array:
    """ACL's tanh for vector lanes on Armv7, where every product is rounded."""
    return _acl_tanh(x, unfused)


@instruction(_ideal)
def tanhf(x: Array) -> Array:
    """tanh rounded to the nearest float32, as glibc's is from 2.41 on. It is computed in float64 here."""
    halvings = 6
    small = np.minimum(np.abs(x), _ALL_BUT_ONE).astype(FLOAT64) * (2 / 2**halvings)
    expm1 = np.zeros_like(small)
    for n in range(13, 0, -1):  # Taylor's series, by Horner's rule
        expm1 = (expm1 + 1 / math.factorial(n)) * small
    for _ in range(halvings):
        expm1 = expm1 * (expm1 + 2)  # that of twice the argument
    return np.asarray(np.copysign((expm1 / (expm1 + 2)).astype(FLOAT32), x))


def _fdlibm_expm1f(x: Array) -> Array:
    """exp(x) - 1 for x from -2 to 0 and from 2 to 20, as 2**k * exp(r) - 1."""
    k = np.trunc(LOG2_E * x + np.copysign(np.float32(0.5), x)) * (np.abs(x) > _HALF_LN2)
    high, low = x - k * _LN2_HIGH, k * _LN2_LOW
    r = high - low
    lost = (high - r) - low

    half_r = r / 2
    half_square = r * half_r
    polynomial = _EXPM1[0]
    for coefficient in (*_EXPM1[1:], np.float32(1)):
        polynomial = coefficient + half_square * polynomial
    t = 3 - polynomial * half_r
    correction = half_square * ((polynomial - t) / (6 - r * t))
    excess = r * (correction - lost) - lost - half_square  # r - excess is exp(r) - 1

    # The 1 is taken off where it costs the fewest bits, which depends on k.
    power = k.astype(INT32)
    scaled_one = np.ldexp(np.float32(1), -power)
    branches = [
        (k == 0, r - excess),
        (k == -1, (r - excess) / 2 - np.float32(0.5)),
        (k < -1, np.ldexp(1 - (excess - r), power) - 1),
        (k < 23, np.ldexp((1 - scaled_one) - (excess - r), power)),
    ]
    conditions, results = zip(*branches, strict=True)
    return np.asarray(np.select(conditions, results, np.ldexp((r - (excess + scaled_one)) + 1, power)))


@instruction(_ideal)
def fdlibm_tanhf(x: Array) -> Array:
    """fdlibm's tanh, which glibc has up to 2.40. It is up to 2.2 ulp off."""
    size = np.minimum(np.abs(x), _ALL_BUT_ONE)
    t = _fdlibm_expm1f(np.where(size >= 1, 2 * size, -2 * size))
    return np.asarray(np.copysign(np.where(size >= 1, 1 - 2 / (t + 2), t / (t + 2)), x))


def _libclc_tanh(x: Array, multiply_add: MultiplyAdd) -> Array:
    """libclc's tanh, which never reaches 1. `multiply_add` is the kind that its exponential uses."""
    size = np.abs(x)
    square, part = size * size, (size >= np.float32(0.9)).astype(INT32)

    def polynomial(coefficients: Array) -> Array:
        total: Array = coefficients[0].take(part)
        for pair in coefficients[1:]:
            total = fused(pair.take(part), total, square)
        return total

    small = fused(size, polynomial(_NUMERATOR) / polynomial(_DENOMINATOR), size * square)
    large = np.where(size > _LIBCLC_FLAT, _BELOW_ONE, 1 - 2 / (sleef_exp(2 * size, multiply_add) + 1))
    return np.asarray(np.copysign(np.where(size <= 1, small, large), x))


@instruction(_ideal)
def tanh(x: Array) -> Array:
    """PoCL's tanh for vectors, which is libclc's. OpenCL allows 5 ulp, so another device may differ."""
    return _libclc_tanh(x, fused)


@instruction(_ideal)
def scalar_tanh(x: Array) -> Array:
    """PoCL's tanh for single values, whose exponential rounds every product."""
    return _libclc_tanh(x, unfused)
