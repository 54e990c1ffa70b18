"""Activation functions. Most are LiteRT's. int8 logistic and tanh use no floats, and relu6 does not requantize."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...errors import bad_value
from ...formats import DataType, zero_point
from ...hooks import instruction
from ...kernel import Kernel
from ...parameters.activation import Activation
from ..common.activations import Builders, entries_of, stored_bounds
from ..litert import activation as litert
from ..litert.common import centred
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


def in_fixed_point(p: Activation) -> Kernel:
    """int8 logistic and tanh by gemmlowp's functions. An input at or beyond `radius` saturates without them."""
    p.require_fixed_quant()
    function, out_bits = (fixed_point_logistic, 8) if p.function == "logistic" else (fixed_point_tanh, 7)
    multiplier, shift = quantize_multiplier(min(float(p.source.scale), _COARSEST_SCALE) * 2 ** (31 - _INTEGER_BITS))
    radius = min(int(constant(15, _INTEGER_BITS) * 2.0**shift), 256)  # the inputs whose shift stays below 15.0
    out_offset = zero_point(p.out)

    def element(s: Array) -> Array:
        x = centred(s, p.source)
        result = function(multiply_by_quantized_multiplier(x, multiplier, shift))
        steps = scalar.rounding_shift(result, 31 - out_bits)
        return scalar.add_saturate(np.where(np.abs(x) < radius, steps, np.sign(x) * 256), out_offset, p.dtype)

    citation = f"reference/integer_ops/{p.function}.h: {p.function.title()}"
    parameters = {"input_multiplier": multiplier, "input_left_shift": -shift, "input_radius": radius}
    return Kernel(f"fixed-point {p.function}", citation, element, lanes=1, parameters=parameters)


def relu6(p: Activation) -> Kernel:
    """A plain clamp of the stored values. The output must have the input's quantization."""
    if p.out != p.source:
        raise bad_value("quant", p.out, "None or the input's, since this target's relu6 does not requantize")
    bounds = stored_bounds("relu6", p.source)
    citation, parameters = "micro/kernels/activations.h: Relu6Quantized", litert.clamp_parameters(bounds)
    return Kernel("relu6", citation, lambda s: scalar.clamp(s, *bounds), lanes=1, parameters=parameters)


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
