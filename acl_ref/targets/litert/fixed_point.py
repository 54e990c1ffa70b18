"""The exponential and the reciprocal of gemmlowp's fixedpoint/fixedpoint.h, in integers alone.

A number with n integer bits is an int32 that stands for itself divided by 2**(31 - n). A product has the integer bits
of both factors together.
"""

import math

import numpy as np

from ...checks import INT32_MAX, INT32_MIN, Array
from ...neon import vqrdmulh, vrshr_away
from ...steps import implementation, instruction, step

# Inside a function, these are not steps of their own.
times = implementation(vqrdmulh)  # SaturatingRoundingDoublingHighMul
halved = implementation(vrshr_away)  # RoundingDivideByPOT: (x, how many times)


def constant(real: float, integer_bits: int = 0) -> int:
    return min(round(real * 2 ** (31 - integer_bits)), INT32_MAX)


def doubled(x: Array, count: int) -> Array:
    """SaturatingRoundingMultiplyByPOT: x * 2**count, saturated."""
    return (x.astype(np.int64) << count).clip(INT32_MIN, INT32_MAX).astype(np.int32)


def _exp_of_last_quarter(a: Array) -> Array:
    """exp(a) for a from -1/4 up to 0: Taylor's series about -1/8, to the fourth power. No integer bits."""
    x = a + constant(1 / 8)
    square = times(x, x)
    cube, fourth = times(square, x), times(square, square)
    higher_terms = halved(times(halved(fourth, 2) + cube, constant(1 / 3)) + square, 1)
    at_centre = constant(math.exp(-1 / 8))
    result: Array = at_centre + times(x + higher_terms, at_centre)
    return result


@step
def exp_on_negative_values(a: Array, integer_bits: int) -> Array:
    """exp(a) for a <= 0 with up to 5 integer bits. The result has none."""
    quarter = constant(1 / 4, integer_bits)
    last_quarter = (a & (quarter - 1)) - quarter
    result = _exp_of_last_quarter(doubled(last_quarter, integer_bits))
    # The rest is a whole number of quarters. Each of its bits stands for one more factor.
    rest = last_quarter - a
    for bit in range(integer_bits + 2):
        factor = constant(math.exp(-(2**bit) / 4))
        result = np.where(rest & (quarter << bit), times(result, factor), result)
    return np.where(a == 0, np.int32(constant(1)), result)


def two_over_one_plus_x(x: Array) -> Array:
    """2 / (1 + x) with 2 integer bits, for x from 0 to 1 with none: three steps of Newton's division."""
    half_denominator = ((x.astype(np.int64) + constant(1) + 1) >> 1).astype(np.int32)
    estimate: Array = constant(48 / 17, 2) + times(half_denominator, constant(-32 / 17, 2))
    for _ in range(3):
        error = constant(1, 2) - times(half_denominator, estimate)
        estimate = estimate + doubled(times(estimate, error), 2)
    return estimate


@instruction(lambda x: 2**62 / (2**31 + x))
def one_over_one_plus_x(x: Array) -> Array:
    """1 / (1 + x) for x from 0 to 1. Neither has integer bits."""
    return doubled(two_over_one_plus_x(x), 1)
