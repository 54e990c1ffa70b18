"""Softmax along the last axis, in float32."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array
from ...formats import BYTE_TYPES, FLOAT_TYPES
from ...hooks import hookable
from ...kernel import LANES, Kernel, Loop, SoftmaxKernel
from ...parameters.softmax import Softmax
from ...simd import vcvtn, vfma, vmul
from ..common import floats
from ..common.exponentials import expf, vexp
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON, unless_half
from ..target import Entry

_CITATION = "softmax/generic/neon/impl.cpp: neon_softmax_x_quantized"
STEPS = np.float32(256)  # the output's scale is 1/256


@hookable
def lane_distance(distance: Array) -> Array:
    """How far a value is below its row's maximum, as a float. That can be 255 even for int8."""
    return distance.astype(FLOAT32)


def exponential(p: Softmax, lane_exp: Loop = vexp) -> Kernel:
    """The kernel that computes exp(-beta * scale * distance), from each value's distance below its row's maximum."""
    per_step = np.maximum(-p.beta * p.quant.scale, np.float32(-1000))

    def body(distance: Array) -> Array:
        return lane_exp(lane_distance(distance) * per_step)

    def leftover(distance: Array) -> Array:
        return expf(distance.astype(FLOAT32) * per_step)

    return Kernel("exponential", _CITATION, body, leftover, parameters={"exponent_factor": per_step})


def add_lanes(sums: Array) -> Array:
    """Add up 16 running sums in the library's order: its four registers in pairs, and then the four lanes."""
    registers = sums.reshape(*sums.shape[:-1], 4, 4)
    lanes = (registers[..., 0, :] + registers[..., 1, :]) + (registers[..., 2, :] + registers[..., 3, :])
    return np.asarray((lanes[..., 0] + lanes[..., 1]) + (lanes[..., 2] + lanes[..., 3]))


def quantized(narrow: Narrow, p: Softmax) -> SoftmaxKernel:
    """The 8-bit kernel, which scales each exponential by 256 / the row's sum."""
    p.require_usual_output()
    lowest = np.float32(p.quant.data_type.min)

    def body(exponential: Array, total: Array) -> Array:
        factor = scalar.divide(STEPS, total)
        steps = vfma(lowest, exponential, factor) if lowest else vmul(exponential, factor)
        return narrow(vcvtn(steps), p.dtype)

    def leftover(exponential: Array, total: Array) -> Array:
        factor = scalar.divide(STEPS, total)
        steps = scalar.fma(lowest, exponential, factor) if lowest else scalar.multiply(exponential, factor)
        return scalar.saturate(scalar.round_by_half(steps), p.dtype)

    return SoftmaxKernel(
        "softmax",
        _CITATION,
        body,
        leftover,
        exponential=exponential(p),
        takes_distance=True,
        vectors_end=p.width - p.width % LANES,
        order="by lane",
        add_lanes=add_lanes,
    )


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `softmax`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, narrow_to(data_type)), NEON)
    for data_type in FLOAT_TYPES:
        build = partial(floats.softmax, "softmax/generic/neon/impl.h: neon_softmax_x_float")
        yield Entry(data_type, data_type, build, unless_half(NEON, data_type))
