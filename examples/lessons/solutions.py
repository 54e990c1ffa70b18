"""One solution to each exercise, under the exercise's own name."""

import math


def quantize(real, scale, offset):
    return min(max(round(real / scale) + offset, 0), 255)


def choose(low, high):
    low, high = min(low, 0), max(high, 0)
    scale = (high - low) / 255
    return scale, round(-low / scale)


def dot(a, b, a_zero, b_zero):
    return sum(x * y for x, y in zip(a, b, strict=True)) - b_zero * sum(a) - a_zero * sum(b) + len(a) * a_zero * b_zero


def split(real):
    fraction, exponent = math.frexp(real)
    return round(fraction * 2**31), -exponent


def rescale(x, multiplier, shift):
    high = (x * multiplier + 2**30) >> 31
    magnitude = (abs(high) + 2**shift // 2) >> shift
    return -magnitude if high < 0 else magnitude


def to_int8(x):
    return min(max(x, -128), 127)


def leftover_elements(rows, columns):
    return rows * columns % 16


def neon_nchw_average(values):
    return sum(values) // 4


def upsample(values, stride, zero_point):
    row = [zero_point] * ((len(values) - 1) * stride + 1)
    row[::stride] = values
    return row


def to_integer(target, real):
    if target == "neon":
        return round(real)
    if target == "litert":
        return int(math.copysign(math.floor(abs(real) + 0.5), real))
    return math.trunc(real)
