"""Activation functions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array
from ...errors import bad_value
from ...formats import DataType, zero_point
from ...kernel import Kernel, Loop
from ...parameters.activation import ALL_FUNCTIONS, CLAMPS, LSTM_FUNCTIONS, Activation
from ..common.activations import THREE, Builders, entries_of, leaky_relu, logistic, select_by_sign, stored_bounds
from ..common.exponentials import expf
from ..common.sequences import ONE, centred, real_value, times_reciprocal
from ..common.tanh import fdlibm_tanhf
from ..target import Entry, Verified
from . import lstm, math_functions, sigmoid_table
from .broken_scales import float_conversion, overflows_as_the_runtime, truncated_to_int32
from .common import LITERT
from .hard_swish import hard_swish
from .rescale import LATEST, Multiplier, Scaling, quantize_multiplier

_IN_AN_LSTM = Verified("LiteRT's reference kernels, inside whole LSTM layers", judge=None)
_LOGISTIC_IS_EXP, _LOGISTIC_IS_ONE = np.float32(-9), np.float32(16.619047)  # below the first, and above the second
_SATURATING_FACTOR = 2**15 - 1 / 4  # 1 times this leaves int16, yet no int16 times this leaves int32


def float_logistic(s: Array) -> Array:
    """1 / (1 + exp(-s)), except that it is exp(s) far below zero and 1 far above."""
    exponential = expf(np.where(s < _LOGISTIC_IS_EXP, s, -s))
    quotient = scalar.divide(ONE, scalar.add(exponential, ONE))
    unless_low = select_by_sign(s - _LOGISTIC_IS_ONE, ONE, quotient)
    return select_by_sign(_LOGISTIC_IS_EXP - s, exponential, unless_low)


def float_hard_swish(s: Array) -> Array:
    """s * clamp(s + 3, 0, 6) / 6, with each operation rounded to float32."""
    return scalar.divide(scalar.multiply(s, scalar.clamp(scalar.add(s, THREE), 0, 6)), np.float32(6))


def of_floats(p: Activation) -> Kernel:
    """The kernel of any function for F32."""
    functions: dict[str, tuple[str, Loop]] = {
        "logistic": ("reference/logistic.h: Logistic", float_logistic),
        "tanh": ("reference/tanh.h: Tanh", fdlibm_tanhf),
        "hard_swish": ("reference/hard_swish.h: HardSwish", float_hard_swish),
        "leaky_relu": ("reference/leaky_relu.h: LeakyRelu", partial(leaky_relu, p.alpha)),
        "exp": ("reference/exp.h: Exp", expf),
        "sqrt": ("elementwise.cc: SqrtEval", scalar.square_root),
        "rsqrt": ("elementwise.cc: RsqrtEval", lambda s: scalar.divide(ONE, scalar.square_root(s))),
        "abs": ("elementwise.cc: AbsEval", np.abs),
    }
    clamp = "activations.cc: ReluEval", lambda s: scalar.clamp(s, *CLAMPS[p.function])
    return Kernel(f"float {p.function}", *functions.get(p.function, clamp), lanes=1)


def by_table(function: Loop, p: Activation) -> Kernel:
    """The kernel for an 8-bit function that the runtime looks up in a table: the arithmetic that fills that table."""
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)
    to_stored = float_conversion(p.source, p.out)

    def element(s: Array) -> Array:
        steps = times_reciprocal(function(real_value(s, source_offset, p.source.scale)), p.out.scale)
        return to_stored(steps, out_offset, p.dtype, scalar.round_away)

    return Kernel(f"{p.function} table", "internal/common.h: LUTPopulate", element, lanes=1)


def logistic_table(p: Activation) -> Kernel:
    """8-bit logistic. The output may have any zero point, but only the scale 1/256."""
    if p.out.scale != 1 / 256:
        raise bad_value("quant.scale", p.out.scale, "1/256 for logistic on this target")
    return by_table(partial(logistic, expf), p)


def tanh_table(p: Activation) -> Kernel:
    """8-bit tanh, to any output quantization whose steps fit int32."""
    if p.out.scale < 2**-30:
        raise bad_value("quant.scale", p.out.scale, "at least 2**-30 for tanh on this target")
    return by_table(fdlibm_tanhf, p)


def _multiplier_for(factor: np.floating, p: Activation) -> Multiplier:
    """The multiplier and shift of a factor, which is first limited to what saturates every result without overflow."""
    if overflows_as_the_runtime(p.source, p.out):
        return quantize_multiplier(factor)
    return quantize_multiplier(min(float(factor), _SATURATING_FACTOR))


def _clamp_bounds(p: Activation) -> tuple[int, int]:
    """The stored values that a clamping function's output lies between. After an overflow they may be in any order."""
    if p.function == "relu" or not overflows_as_the_runtime(p.source, p.out):
        low, high = stored_bounds(p.function, p.out)
        return int(low), int(high)
    with np.errstate(over="ignore"):
        steps = np.array(CLAMPS[p.function], FLOAT32) / p.out.scale
    rounded = [truncated_to_int32(end) for end in (steps + np.copysign(np.float32(0.5), steps)).tolist()]
    low, high = (np.array(rounded, INT32) + np.int32(p.out.offset)).tolist()  # this sum wraps around
    return max(int(low), p.out.data_type.min), min(int(high), p.out.data_type.max)


def requantize_then_clamp(p: Activation, scaling: Scaling) -> Kernel:
    """RELU, RELU6 and RELU_N1_TO_1. The clamp's ends are in the output's quantization."""
    to_output = _multiplier_for(scaling.precision(p.source.scale) / p.out.scale, p)
    bounds = _clamp_bounds(p)
    out_offset = zero_point(p.out)

    def element(s: Array) -> Array:
        steps = scalar.add(scaling.rescale(centred(s, p.source), *to_output), out_offset)
        return scalar.wrap(scalar.clamp(steps, *bounds), p.dtype)

    parameters = to_output.as_parameters() | clamp_parameters(bounds)
    return Kernel(p.function, "reference/reference_ops.h: ReluX", element, lanes=1, parameters=parameters)


def clamp_parameters(bounds: tuple[int, int]) -> dict[str, int]:
    """The stored values that an activation function clamps to, for `Kernel.parameters`."""
    return {"activation_min": bounds[0], "activation_max": bounds[1]}


def quantized_leaky_relu(p: Activation, scaling: Scaling) -> Kernel:
    """The kernel of a quantized LEAKY_RELU. Each side of zero has a multiplier of its own."""
    source_scale = scaling.precision(p.source.scale)
    above_zero = _multiplier_for(source_scale / p.out.scale, p)
    below_zero = _multiplier_for(source_scale * abs(p.alpha) / p.out.scale, p)
    out_offset = zero_point(p.out)

    def element(s: Array) -> Array:
        x = centred(s, p.source)
        above, below = scaling.rescale(x, *above_zero), scaling.rescale(x, *below_zero)
        return scalar.add_saturate(select_by_sign(x, above, -below if p.alpha < 0 else below), out_offset, p.dtype)

    parameters = above_zero.as_parameters() | below_zero.as_parameters("alpha_")
    return Kernel("leaky_relu", "reference/leaky_relu.h: QuantizeLeakyRelu", element, lanes=1, parameters=parameters)


def builders(scaling: Scaling) -> dict[DataType, Builders]:
    """For each data type, the functions that LiteRT has and what builds their kernels."""
    clamp = partial(requantize_then_clamp, scaling=scaling)
    of_any_integers: Builders = {
        "leaky_relu": partial(quantized_leaky_relu, scaling=scaling),
        "relu": clamp,
        "relu6": clamp,
    }
    of_bytes: Builders = {
        "logistic": logistic_table,
        "tanh": tanh_table,
        "hard_swish": partial(hard_swish, np.float32, lanes=4),
        **of_any_integers,
        "relu_n1_to_1": clamp,
    }
    of_signed: Builders = {"sqrt": math_functions.square_root, "abs": partial(math_functions.absolute, scaling=scaling)}
    return {
        DataType.QASYMM8: of_bytes,
        DataType.QASYMM8_SIGNED: {
            **of_bytes,
            **of_signed,
            "exp": partial(by_table, expf),
            "rsqrt": partial(math_functions.reciprocal_root, scaling=scaling),
        },
        DataType.QSYMM16: {
            "logistic": sigmoid_table.logistic,
            "tanh": sigmoid_table.tanh,
            **of_any_integers,
            **of_signed,
            "exp": math_functions.exp_of_int16,
            "rsqrt": math_functions.reciprocal_root_of_int16,
        },
        DataType.F32: {name: of_floats for name in ALL_FUNCTIONS if name not in LSTM_FUNCTIONS},
    }


def entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The types that LiteRT has each function for, each with what builds its kernel."""
    yield from entries_of(builders(scaling), LITERT)
    yield from entries_of({DataType.QSYMM16: dict.fromkeys(LSTM_FUNCTIONS, lstm.activation)}, _IN_AN_LSTM)
