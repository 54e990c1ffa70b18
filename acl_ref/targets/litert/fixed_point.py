"""The exponential, the reciprocal and the inverse root, in integers alone, as gemmlowp and TFLite compute them.

A number with n integer bits is an int32 that stands for itself divided by 2**(31 - n). A product has the integer bits
of both factors together. The exponential, the logistic function and tanh also take int16, with 15 in place of 31.
"""

import math
from functools import partial

import numpy as np

from ... import scalar
from ...checks import INT32, INT32_MAX, Array, Dtype
from ...hooks import hookable, implementation, instruction

# A trace shows each function of this file as one instruction, so these three are used without their hooks.
_high_multiply = implementation(scalar.doubling_high_multiply)
_rounding_shift = implementation(scalar.rounding_shift)
_saturated = implementation(scalar.saturate)


def high_multiply(a: Array, b: Array | int) -> Array:
    """SaturatingRoundingDoublingHighMul: a * b / 2**31 for int32, or a * b / 2**15 for int16, with ties up."""
    if a.dtype != np.int16:
        return _high_multiply(a, b)
    return _saturated(_high_multiply(a.astype(INT32) << 16, np.asarray(b, INT32)), a.dtype)


def rounding_shift(x: Array, shift: Array | int) -> Array:
    """RoundingDivideByPOT: x / 2**shift, with ties away from zero."""
    return _rounding_shift(x.astype(INT32, copy=False), shift).astype(x.dtype, copy=False)


def constant(real: float, integer_bits: int = 0, dtype: Dtype = INT32) -> int:
    """A real number in fixed point, rounded to the nearest. The top of the range, such as 1.0, saturates."""
    magnitude_bits = 8 * dtype.itemsize - 1
    return int(min(round(real * 2 ** (magnitude_bits - integer_bits)), 2**magnitude_bits - 1))


def saturating_shift_left(x: Array, shift: int) -> Array:
    """SaturatingRoundingMultiplyByPOT: x * 2**shift, saturated."""
    return _saturated(x.astype(np.int64) << shift, x.dtype)


def _exp_of_last_quarter(a: Array) -> Array:
    """exp(a) for a from -1/4 up to 0: Taylor's series about -1/8, to the fourth power. No integer bits."""
    fixed = partial(constant, dtype=a.dtype)
    x = a + fixed(1 / 8)
    square = high_multiply(x, x)
    cube, fourth = high_multiply(square, x), high_multiply(square, square)
    last_two_terms_doubled = high_multiply(rounding_shift(fourth, 2) + cube, fixed(1 / 3))
    higher_terms = rounding_shift(last_two_terms_doubled + square, 1)  # x**2 / 2 + x**3 / 6 + x**4 / 24
    at_centre = fixed(math.exp(-1 / 8))
    return _saturated(high_multiply(x + higher_terms, at_centre).astype(np.int64) + at_centre, a.dtype)


@hookable
def exp_on_negative_values(a: Array, integer_bits: int) -> Array:
    """exp(a) for a <= 0. The result has no integer bits."""
    fixed = partial(constant, dtype=a.dtype)
    quarter = fixed(1 / 4, integer_bits)
    last_quarter = (a & (quarter - 1)) - quarter
    result = _exp_of_last_quarter(saturating_shift_left(last_quarter, integer_bits))
    # The rest is a whole number of quarters. Each of its bits stands for one more factor.
    rest = last_quarter - a
    for bit in range(integer_bits + 2):
        factor = fixed(math.exp(-(2**bit) / 4))
        result = np.where(rest & (quarter << bit), high_multiply(result, factor), result)
    return np.where(a == 0, a.dtype.type(fixed(1)), result)


def two_over_one_plus_x(x: Array) -> Array:
    """2 / (1 + x) with 2 integer bits, for x from 0 to 1 with none: three rounds of Newton's division."""
    fixed = partial(constant, dtype=x.dtype)
    half_denominator = ((x.astype(np.int64) + fixed(1) + 1) >> 1).astype(x.dtype)
    estimate: Array = fixed(48 / 17, 2) + high_multiply(half_denominator, fixed(-32 / 17, 2))
    for _ in range(3):
        error = fixed(1, 2) - high_multiply(half_denominator, estimate)
        estimate = estimate + saturating_shift_left(high_multiply(estimate, error), 2)
    return estimate


@instruction(lambda x: 2**62 / (2**31 + x))
def one_over_one_plus_x(x: Array) -> Array:
    """1 / (1 + x) for x from 0 to 1. Neither has integer bits."""
    return saturating_shift_left(two_over_one_plus_x(x), 1)


def logistic_in_fixed_point(x: Array, integer_bits: int) -> Array:
    """gemmlowp's fixedpoint.h: logistic. The result has no integer bits."""
    of_magnitude = one_over_one_plus_x(exp_on_negative_values(-np.abs(x), integer_bits))
    one, half = constant(1, 0, x.dtype), constant(1 / 2, 0, x.dtype)
    return np.select([x > 0, x < 0], [of_magnitude, one - of_magnitude], x.dtype.type(half))


def tanh_in_fixed_point(x: Array, integer_bits: int) -> Array:
    """gemmlowp's fixedpoint.h: tanh, as 2 / (1 + exp(-2 |x|)) - 1. The result has no integer bits."""
    exponential = exp_on_negative_values(-np.abs(x), integer_bits + 1)  # one more integer bit doubles a number
    of_magnitude = saturating_shift_left(two_over_one_plus_x(exponential) - constant(1, 2, x.dtype), 2)
    return np.asarray(np.sign(x) * of_magnitude)


def bit_length(x: Array) -> Array:
    """The number of binary digits of each integer, which must not be negative."""
    return np.asarray(np.frexp(x)[1], INT32)


def normalized_reciprocal(x: Array) -> tuple[Array, Array]:
    """GetReciprocal: 2**(bits - 1) / x with no integer bits, and `bits`, the bit length of the positive int32 x."""
    bits = bit_length(x)
    fraction = (x << (32 - bits)) & INT32_MAX  # x is (1 + fraction) * 2**(bits - 1)
    return one_over_one_plus_x(fraction), bits


def inverse_square_root(x: Array) -> tuple[Array, Array]:
    """GetInvSqrtQuantizedMultiplierExp: 1 / sqrt(x) as a multiplier and a right shift, for positive int32 x.

    x is scaled by a power of 4 to lie from 1/4 to 1, where five rounds of Newton's method converge from 1.
    """
    quadruplings = (29 - bit_length(x)) // 2  # -1 from 2**29 on
    scaled = np.where(quadruplings < 0, x >> 2, x << 2 * np.maximum(quadruplings, 0))
    half_x = scaled >> 2  # with 3 integer bits, as the estimate has
    estimate = np.full_like(x, constant(1, 3))
    for _ in range(5):
        cube = saturating_shift_left(high_multiply(high_multiply(estimate, estimate), estimate), 6)
        better = high_multiply(estimate, constant(3 / 2, 3)) - high_multiply(half_x, cube)
        estimate = saturating_shift_left(better, 3)
    multiplier, shift = high_multiply(estimate, constant(math.sqrt(1 / 2))), 11 - quadruplings
    multiplier = np.where(x == 1, INT32_MAX, multiplier << np.maximum(-shift, 0))  # 1 itself would overflow
    return multiplier, np.maximum(shift, 0)
