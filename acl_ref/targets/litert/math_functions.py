"""EXP, SQRT, RSQRT and ABS of quantized values.

The runtimes stop with an error at the root of a negative number. Here it counts as the root of 0.
"""

from collections.abc import Callable

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import zero_point
from ...hooks import implementation
from ...kernel import Kernel
from ...multiplier import MAX_SHIFT
from ...parameters.activation import Activation
from ..common.exponentials import expf
from ..common.sequences import ONE, centred, real_value, round_then_offset
from .common import stored
from .fixed_point import inverse_square_root
from .int16_table import interpolate, populate
from .rescale import Scaling, quantize_multiplier, rescale_with_any_shift

_ROOT_FRACTION_BITS = 20  # of 1 / sqrt(x), before it is rescaled to the output


def absolute(p: Activation, scaling: Scaling) -> Kernel:
    """The distance from the zero point, rescaled."""
    to_output = quantize_multiplier(scaling.precision(p.source.scale) / p.out.scale)

    def element(s: Array) -> Array:
        return stored(scaling.rescale(np.abs(centred(s, p.source)), *to_output), p.out)

    return Kernel("abs", "elementwise.cc: AbsEvalQuantized", element, lanes=1, parameters=to_output.as_parameters())


def square_root(p: Activation) -> Kernel:
    """Computed in floats. Unlike TFLite's other kernels it truncates the result, and does not round it."""

    def element(s: Array) -> Array:
        real = real_value(s, zero_point(p.source), p.source.scale)
        steps = scalar.divide(scalar.square_root(np.maximum(real, 0)), p.out.scale)
        return round_then_offset(steps, zero_point(p.out), p.dtype, scalar.truncate)

    return Kernel("sqrt", "elementwise.cc: SqrtEvalQuantized", element, lanes=1)


def reciprocal_root(p: Activation, scaling: Scaling) -> Kernel:
    """1 / sqrt(x) of the centred integer, in fixed point, and then rescaled. Real 0 gives the highest output."""
    to_output = quantize_multiplier(1 / float(np.sqrt(scaling.precision(p.source.scale)) * p.out.scale))
    shift = to_output.shift + _ROOT_FRACTION_BITS

    def element(s: Array) -> Array:
        x = centred(s, p.source)
        root, root_shift = inverse_square_root(np.maximum(x, 1))
        root = scaling.rescale(np.ones_like(x), root, root_shift - _ROOT_FRACTION_BITS)
        if shift > MAX_SHIFT:
            steps = rescale_with_any_shift(root, to_output.multiplier, shift, scaling)
        else:
            steps = scaling.rescale(root, to_output.multiplier, shift)
        return np.where(x > 0, stored(steps, p.out), p.dtype.type(p.out.data_type.max))

    citation = "elementwise.cc: RsqrtEvalQuantized"
    return Kernel("fixed-point rsqrt", citation, element, lanes=1, parameters=to_output.as_parameters())


def _by_int16_table(function: Callable[[Array], Array], p: Activation) -> Kernel:
    """The kernel that interpolates an int16 function in a table, which is filled from `function` of float32."""
    table = populate(function, p.source.scale, 0, p.out.scale, np.float32)
    citation = "internal/common.h: LUTLookup"
    name = f"16-bit {p.function} table"
    return Kernel(name, citation, lambda s: interpolate(s, table), lanes=1, parameters={"table": table})


def exp_of_int16(p: Activation) -> Kernel:
    """exp, interpolated in a table that spans the input's whole range."""
    return _by_int16_table(implementation(expf), p)


def reciprocal_root_of_int16(p: Activation) -> Kernel:
    """LiteRT interpolates in a table, whose straight segments follow the curve poorly near 0."""
    highest = np.float32(p.out.data_type.max) * p.out.scale
    return _by_int16_table(lambda x: np.where(x > 0, ONE / np.sqrt(x), highest), p)
