"""Softmax along the last axis, in float32. One work item takes a whole row."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, FLOAT_TYPES
from ...kernel import LANES, Kernel, SoftmaxKernel
from ...parameters.softmax import Softmax
from ..common import floats
from ..common.exponentials import exp, scalar_exp
from ..common.sequences import real_value
from ..common.verified import OPENCL, unless_half
from ..neon.softmax import STEPS
from ..target import Entry

_CITATION = "softmax_layer.cl: softmax_x"


def _vector_length(width: int) -> int:
    """How many lanes the kernel uses for a row of `width`. Short rows get shorter vectors."""
    if width >= LANES:
        return LANES
    return 8 if width >= 8 else 4


def exponential(p: Softmax, lanes: int) -> Kernel:
    """The kernel that computes exp(beta * (x - the row's maximum)) of the real values."""
    scale, offset = p.quant.scale, p.quant.offset

    def exponent(x: Array, maximum: Array) -> Array:
        start = scalar.fma(-np.float32(offset) * scale * p.beta, real_value(maximum, offset, scale), -p.beta)
        return scalar.fma(start, real_value(x, 0, scale), p.beta)

    def body(x: Array, maximum: Array) -> Array:
        return exp(exponent(x, maximum))

    def leftover(x: Array, maximum: Array) -> Array:
        return scalar_exp(exponent(x, maximum))

    return Kernel("exponential", _CITATION, body, leftover, lanes)


def quantized(p: Softmax) -> Kernel:
    """The 8-bit kernel, which divides each exponential by the row's sum / 256."""
    p.require_usual_output()

    def work_item(exponential: Array, total: Array) -> Array:
        steps = scalar.round_even(scalar.divide(exponential, total / STEPS))
        return scalar.add_saturate(steps, p.quant.data_type.min, p.dtype)

    lanes = _vector_length(p.width)
    # The last vector of a row always goes to the scalar loop, even a whole one.
    vectors_end = max(p.width - 1, 0) // lanes * lanes
    return SoftmaxKernel(
        "softmax",
        _CITATION,
        work_item,
        lanes=1,
        exponential=exponential(p, lanes),
        vectors_end=vectors_end,
        order="by vector",
    )


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `softmax`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, quantized, OPENCL)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, partial(floats.softmax, _CITATION), unless_half(OPENCL, data_type))
