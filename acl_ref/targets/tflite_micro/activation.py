"""Activation functions. Most are LiteRT's. int8 logistic and tanh use no floats, and relu6 does not requantize."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...errors import bad_value
from ...formats import DataType, Quant, zero_point
from ...hooks import instruction
from ...kernel import Kernel
from ...parameters.activation import Activation
from ..common.activations import Builders, entries_of, stored_bounds
from ..common.sequences import centred
from ..litert import activation as litert
from ..litert.broken_scales import overflows_as_the_runtime
from ..litert.fixed_point import constant, logistic_in_fixed_point, tanh_in_fixed_point
from ..litert.hard_swish import hard_swish
from ..litert.math_functions import reciprocal_root
from ..litert.rescale import LATEST, Scaling, multiply_by_quantized_multiplier, quantize_multiplier
from ..target import Entry
from .entries import MICRO

_INTEGER_BITS = 4  # of the rescaled input
_COARSEST_SCALE = 4.0  # from here on every input but real 0 saturates


@instruction(lambda x: 2**31 / (1 + math.exp(-x / 2**27)))
def fixed_point_logistic(x: Array) -> Array:
    """gemmlowp's fixedpoint.h: logistic. The result has no integer bits."""
    return logistic_in_fixed_point(x, _INTEGER_BITS)


@instruction(lambda x: 2**31 * math.tanh(x / 2**27))
def fixed_point_tanh(x: Array) -> Array:
    """gemmlowp's fixedpoint.h: tanh, as 2 / (1 + exp(-2 |x|)) - 1. The result has no integer bits."""
    return tanh_in_fixed_point(x, _INTEGER_BITS)


def _input_rescale(quant: Quant) -> tuple[int, int, int]:
    """The multiplier and shift that give the input 4 integer bits, and its radius: the steps that stay below 15.0."""
    to_fixed_point, limit = 2 ** (31 - _INTEGER_BITS), constant(15, _INTEGER_BITS)
    if not overflows_as_the_runtime(quant):
        multiplier, shift = quantize_multiplier(min(float(quant.scale), _COARSEST_SCALE) * to_fixed_point)
        return multiplier, shift, min(int(limit * 2.0**shift), 256)
    # The runtime divides by an int64 1 that it has shifted left. That shift counts modulo 64, and 63 makes it negative.
    real = float(quant.scale) * to_fixed_point
    left_shift = math.frexp(real)[1] % 64
    return *quantize_multiplier(real), -1 if left_shift == 63 else min(limit >> left_shift, 256)


def in_fixed_point(p: Activation) -> Kernel:
    """int8 logistic and tanh by gemmlowp's functions. An input at or beyond `radius` saturates without them."""
    p.require_fixed_quant()
    function, out_bits = (fixed_point_logistic, 8) if p.function == "logistic" else (fixed_point_tanh, 7)
    multiplier, shift, radius = _input_rescale(p.source)
    out_offset = zero_point(p.out)

    def element(s: Array) -> Array:
        x = centred(s, p.source)
        result = function(multiply_by_quantized_multiplier(x, multiplier, shift))
        steps = scalar.rounding_shift(result, 31 - out_bits)
        saturated = np.where(x <= -radius, np.int32(-256), np.int32(256))
        return scalar.add_saturate(np.where(np.abs(x) < radius, steps, saturated), out_offset, p.dtype)

    citation = f"reference/integer_ops/{p.function}.h: {p.function.title()}"
    parameters = {"input_multiplier": multiplier, "input_left_shift": -shift, "input_radius": radius}
    return Kernel(f"fixed-point {p.function}", citation, element, lanes=1, parameters=parameters)


def relu6(p: Activation) -> Kernel:
    """A plain clamp of the stored values. The output must have the input's quantization."""
    if p.out != p.source:
        raise bad_value("quant", p.out, "None or the input's, since this target's relu6 does not requantize")
    low, high = map(int, stored_bounds("relu6", p.source))
    if overflows_as_the_runtime(p.source) and 6 / float(p.source.scale) >= 2**31:
        high = p.source.data_type.min

    def element(s: Array) -> Array:
        if high < low:  # only after an overflow. The runtime tests the upper bound first.
            return np.where(s > high, high, low).astype(p.dtype)
        return scalar.clamp(s, low, high)

    parameters = litert.clamp_parameters((low, high))
    return Kernel("relu6", "micro/kernels/activations.h: Relu6Quantized", element, lanes=1, parameters=parameters)


def entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """LiteRT's kernels, with a few replaced, and without the functions that TFLite Micro lacks."""
    of_litert = litert.builders(scaling)
    of_integers: Builders = {"relu6": relu6, "rsqrt": partial(reciprocal_root, scaling=scaling)}
    builders: dict[DataType, Builders] = {
        DataType.QASYMM8_SIGNED: {
            **of_litert[DataType.QASYMM8_SIGNED],
            **of_integers,
            "logistic": in_fixed_point,
            "tanh": in_fixed_point,
            "hard_swish": partial(hard_swish, scaling.precision),
        },
        DataType.QSYMM16: {**of_litert[DataType.QSYMM16], **of_integers},
        DataType.F32: of_litert[DataType.F32],
    }
    for entry in entries_of(builders, MICRO):
        if entry.mode != "relu_n1_to_1" and (entry.source.is_float or entry.mode not in ("exp", "sqrt")):
            yield entry
