"""One solution to each exercise, under the exercise's own name."""

import math

import numpy as np

from acl_ref import neon


def quantize(real, scale, zero_point):
    return min(max(round(real / scale) + zero_point, 0), 255)


def choose(low, high):
    low, high = min(low, 0), max(high, 0)
    scale = (high - low) / 255
    return scale, round(-low / scale)


def channel_scales(weights):
    return np.abs(weights).max(axis=1) / 127


def dot(a, b, a_zero, b_zero):
    return sum(x * y for x, y in zip(a, b, strict=True)) - b_zero * sum(a) - a_zero * sum(b) + len(a) * a_zero * b_zero


def integer_bias(bias, x_scale, weight_scale):
    return round(bias / (x_scale * weight_scale))


def split(real):
    fraction, exponent = math.frexp(np.float32(real))
    return round(fraction * 2**31), -exponent


def to_int8(x):
    return min(max(x, -128), 127)


def rescale(acc, multiplier, shift):
    high = (acc * multiplier + 2**30) >> 31
    magnitude = (abs(high) + 2**shift // 2) >> shift
    return -magnitude if high < 0 else magnitude


def leftover_elements(rows, columns):
    return rows * columns % 16


def three_quarters_plus_40(v):
    scaled = neon.vrshr(neon.vmull(v, 3), 2)
    return neon.vqmovn(neon.vadd(scaled, 40))


def nchw_average(window):
    return math.trunc(sum(window) / 4)


def spread(values, stride, zero_point):
    row = [zero_point] * ((len(values) - 1) * stride + 1)
    row[::stride] = values
    return row


def to_integer(target, real):
    if target == "neon":
        return round(real)
    if target == "litert":
        return int(math.copysign(math.floor(abs(real) + 0.5), real))
    return math.trunc(real)
