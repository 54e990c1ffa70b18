"""The exponential and the reciprocal of gemmlowp's fixedpoint/fixedpoint.h, in integers alone.

A number with n integer bits is an int32 that stands for itself divided by 2**(31 - n). A product has the integer bits
of both factors together.
"""

import math

import numpy as np

from ... import scalar
from ...checks import INT32_MAX, INT32_MIN, Array
from ...hooks import hookable, implementation, instruction

# Inside a function, these are not steps of their own.
high_multiply = implementation(scalar.doubling_high_multiply)  # SaturatingRoundingDoublingHighMul
rounding_shift = implementation(scalar.rounding_shift)  # RoundingDivideByPOT


def constant(real: float, integer_bits: int = 0) -> int:
    return min(round(real * 2 ** (31 - integer_bits)), INT32_MAX)


def saturating_shift_left(x: Array, shift: int) -> Array:
    """SaturatingRoundingMultiplyByPOT: x * 2**shift, saturated."""
    return (x.astype(np.int64) << shift).clip(INT32_MIN, INT32_MAX).astype(np.int32)


def _exp_of_last_quarter(a: Array) -> Array:
    """exp(a) for a from -1/4 up to 0: Taylor's series about -1/8, to the fourth power. No integer bits."""
    x = a + constant(1 / 8)
    square = high_multiply(x, x)
    cube, fourth = high_multiply(square, x), high_multiply(square, square)
    last_two_terms_doubled = high_multiply(rounding_shift(fourth, 2) + cube, constant(1 / 3))
    higher_terms = rounding_shift(last_two_terms_doubled + square, 1)  # x**2 / 2 + x**3 / 6 + x**4 / 24
    at_centre = constant(math.exp(-1 / 8))
    result: Array = at_centre + high_multiply(x + higher_terms, at_centre)
    return result


@hookable
def exp_on_negative_values(a: Array, integer_bits: int) -> Array:
    """exp(a) for a <= 0 with up to 5 integer bits. The result has none."""
    quarter = constant(1 / 4, integer_bits)
    last_quarter = (a & (quarter - 1)) - quarter
    result = _exp_of_last_quarter(saturating_shift_left(last_quarter, integer_bits))
    # The rest is a whole number of quarters. Each of its bits stands for one more factor.
    rest = last_quarter - a
    for bit in range(integer_bits + 2):
        factor = constant(math.exp(-(2**bit) / 4))
        result = np.where(rest & (quarter << bit), high_multiply(result, factor), result)
    return np.where(a == 0, np.int32(constant(1)), result)


def two_over_one_plus_x(x: Array) -> Array:
    """2 / (1 + x) with 2 integer bits, for x from 0 to 1 with none: three steps of Newton's division."""
    half_denominator = ((x.astype(np.int64) + constant(1) + 1) >> 1).astype(np.int32)
    estimate: Array = constant(48 / 17, 2) + high_multiply(half_denominator, constant(-32 / 17, 2))
    for _ in range(3):
        error = constant(1, 2) - high_multiply(half_denominator, estimate)
        estimate = estimate + saturating_shift_left(high_multiply(estimate, error), 2)
    return estimate


@instruction(lambda x: 2**62 / (2**31 + x))
def one_over_one_plus_x(x: Array) -> Array:
    """1 / (1 + x) for x from 0 to 1. Neither has integer bits."""
    return saturating_shift_left(two_over_one_plus_x(x), 1)
