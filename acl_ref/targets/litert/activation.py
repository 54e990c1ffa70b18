"""Activation functions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import INT32, Array
from ...errors import bad_value
from ...formats import BYTE_TYPES, DataType, zero_point
from ...hooks import hookable
from ...kernel import Kernel, Loop
from ...parameters.activation import CLAMPS, FUNCTIONS, Activation
from ..common.activations import THREE, Builders, entries_of, leaky_relu, logistic, select_by_sign, stored_bounds
from ..common.exponentials import expf
from ..common.sequences import ONE, real_value, round_then_offset, times_reciprocal
from ..common.tanh import fdlibm_tanhf
from ..target import Entry
from . import sigmoid_table
from .common import LITERT
from .hard_swish import hard_swish
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier

_LOGISTIC_IS_EXP, _LOGISTIC_IS_ONE = np.float32(-9), np.float32(16.619047)  # below the first, and above the second
_SATURATING_FACTOR = 2**15 - 1 / 4  # takes 1 past the end of int16, yet no int16 past the end of int32


def float_logistic(s: Array) -> Array:
    exponential = expf(np.where(s < _LOGISTIC_IS_EXP, s, -s))
    quotient = scalar.divide(ONE, scalar.add(exponential, ONE))
    unless_low = select_by_sign(s - _LOGISTIC_IS_ONE, ONE, quotient)
    return select_by_sign(_LOGISTIC_IS_EXP - s, exponential, unless_low)


def float_hard_swish(s: Array) -> Array:
    return scalar.divide(scalar.multiply(s, scalar.clamp(scalar.add(s, THREE), 0, 6)), np.float32(6))


def of_floats(p: Activation) -> Kernel:
    functions: dict[str, tuple[str, Loop]] = {
        "logistic": ("reference/logistic.h: Logistic", float_logistic),
        "tanh": ("reference/tanh.h: Tanh", fdlibm_tanhf),
        "hard_swish": ("reference/hard_swish.h: HardSwish", float_hard_swish),
        "leaky_relu": ("reference/leaky_relu.h: LeakyRelu", partial(leaky_relu, p.alpha)),
    }
    clamp = "activations.cc: ReluEval", lambda s: scalar.clamp(s, *CLAMPS[p.function])
    return Kernel(f"float {p.function}", *functions.get(p.function, clamp), lanes=1)


def by_table(function: Loop, p: Activation) -> Kernel:
    """The arithmetic that fills a table of all 256 results."""
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)

    def element(s: Array) -> Array:
        steps = times_reciprocal(function(real_value(s, source_offset, p.source.scale)), p.out.scale)
        return round_then_offset(steps, out_offset, p.dtype, scalar.round_away)

    return Kernel(f"{p.function} table", "internal/common.h: LUTPopulate", element, lanes=1)


def logistic_table(p: Activation) -> Kernel:
    if p.out.scale != 1 / 256:
        raise bad_value("quant.scale", p.out.scale, "1/256 for logistic on this target")
    return by_table(partial(logistic, expf), p)


def tanh_table(p: Activation) -> Kernel:
    if p.out.scale < 2**-30:
        raise bad_value("quant.scale", p.out.scale, "at least 2**-30 for tanh on this target")
    return by_table(fdlibm_tanhf, p)


@hookable
def rescale_by(factor: float) -> tuple[int, int]:
    """The multiplier and shift of a factor. A larger one than is needed to saturate every result could overflow."""
    return quantize_multiplier(min(factor, _SATURATING_FACTOR))


def requantize_then_clamp(p: Activation) -> Kernel:
    rescale = rescale_by(float(p.source.scale) / float(p.out.scale))
    bounds = stored_bounds(p.function, p.out)
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)

    def element(s: Array) -> Array:
        x = scalar.subtract(scalar.widen(s, INT32), source_offset)
        steps = scalar.add(multiply_by_quantized_multiplier(x, *rescale), out_offset)
        return scalar.wrap(scalar.clamp(steps, *bounds), p.dtype)

    return Kernel(p.function, "reference/reference_ops.h: ReluX", element, lanes=1)


def quantized_leaky_relu(p: Activation) -> Kernel:
    source_scale, out_scale, alpha = float(p.source.scale), float(p.out.scale), float(p.alpha)
    identity, slope = rescale_by(source_scale / out_scale), rescale_by(source_scale * abs(alpha) / out_scale)
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)

    def element(s: Array) -> Array:
        x = scalar.subtract(scalar.widen(s, INT32), source_offset)
        above, below = multiply_by_quantized_multiplier(x, *identity), multiply_by_quantized_multiplier(x, *slope)
        return scalar.add_saturate(select_by_sign(x, above, -below if alpha < 0 else below), out_offset, p.dtype)

    return Kernel("leaky_relu", "reference/leaky_relu.h: QuantizeLeakyRelu", element, lanes=1)


OF_BYTES: Builders = {
    "logistic": logistic_table,
    "tanh": tanh_table,
    "hard_swish": partial(hard_swish, np.float32),
    "leaky_relu": quantized_leaky_relu,
    **dict.fromkeys(CLAMPS, requantize_then_clamp),
}
OF_QSYMM16: Builders = {
    "logistic": sigmoid_table.logistic,
    "tanh": sigmoid_table.tanh,
    "leaky_relu": quantized_leaky_relu,
    "relu": requantize_then_clamp,
    "relu6": requantize_then_clamp,
}


def entries() -> Iterator[Entry]:
    builders: dict[DataType, Builders] = {
        **dict.fromkeys(BYTE_TYPES, OF_BYTES),
        DataType.QSYMM16: OF_QSYMM16,
        DataType.F32: dict.fromkeys(FUNCTIONS, of_floats),
    }
    return entries_of(builders, LITERT)
