"""PRELU, DIV and SQUARED_DIFFERENCE. Every loop takes (a, b)."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..common.activations import select_by_sign
from ..common.sequences import centred
from ..target import Entry, KernelBuilder
from .add import CommonScale
from .common import LITERT, QUANTIZED_TYPES, finite, stored
from .fixed_point import bit_length, normalized_reciprocal
from .rescale import LATEST, Scaling, quantize_multiplier, rescale_with_any_shift


def prelu(p: PairQuants, scaling: Scaling) -> Kernel:
    """An input above zero is rescaled. One below zero is multiplied by its slope, which is `b`, and then rescaled."""
    a_scale = scaling.precision(p.a.scale)
    above_zero = quantize_multiplier(a_scale / p.out.scale)
    below_zero = quantize_multiplier(a_scale * p.b.scale / p.out.scale)

    def element(a: Array, b: Array) -> Array:
        x = centred(a, p.a)
        above = scaling.rescale(x, *above_zero)
        below = scaling.rescale(scalar.multiply(x, centred(b, p.b)), *below_zero)
        return stored(select_by_sign(x, above, below), p.out)

    parameters = above_zero.as_parameters() | below_zero.as_parameters("alpha_")
    return Kernel("prelu", "reference/prelu.h: BroadcastPrelu4DSlow", element, lanes=1, parameters=parameters)


def divide(p: PairQuants, scaling: Scaling) -> Kernel:
    """The dividend, shifted left until it fills int32, times a fixed-point reciprocal of the divisor.

    The runtimes do not define a division by real 0. Here it saturates, and 0 / 0 gives the zero point.
    """
    to_output = quantize_multiplier(p.a.scale / (scaling.precision(p.b.scale) * p.out.scale))

    def element(a: Array, b: Array) -> Array:
        dividend, divisor = centred(a, p.a), centred(b, p.b)
        dividend = np.where(divisor < 0, -dividend, dividend)  # because the reciprocal needs a positive divisor
        reciprocal, divisor_bits = normalized_reciprocal(np.maximum(np.abs(divisor), 1))
        headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
        quotient = scalar.doubling_high_multiply(scalar.shift_left(dividend, headroom), reciprocal)
        shift = to_output.shift + headroom + (divisor_bits - 1)
        steps = rescale_with_any_shift(quotient, to_output.multiplier, shift, scaling)
        return stored(np.where(divisor == 0, np.sign(dividend) << 20, steps), p.out)

    citation = "reference/div.h: DivElementwise"
    return Kernel("fixed-point divide", citation, element, lanes=1, parameters=to_output.as_parameters())


def squared_difference(p: PairQuants, scaling: Scaling) -> Kernel:
    """Both inputs go to one scale, as in ADD, but with few enough bits that their difference can be squared."""
    common = CommonScale.of(p, 0 if p.out.data_type is DataType.QSYMM16 else 7, Scaling(rescale=scaling.rescale))
    to_output = quantize_multiplier(common.scale**2 / float(scaling.precision(p.out.scale) * 4**common.left_shift))

    def element(a: Array, b: Array) -> Array:
        difference = scalar.subtract(*common.convert(a, b))
        return stored(scaling.rescale(scalar.multiply(difference, difference), *to_output), p.out)

    parameters = common.as_parameters() | to_output.as_parameters()
    citation = "squared_difference.cc: SquaredDifference"
    return Kernel("fixed-point squared difference", citation, element, lanes=1, parameters=parameters)


def _float_prelu(a: Array, b: Array) -> Array:
    """The F32 kernel of PRELU, which multiplies the negative values by their slopes."""
    return select_by_sign(-a, scalar.multiply(a, b), a)


def _float_divide(a: Array, b: Array) -> Array:
    """The F32 kernel of DIV, which clamps infinity to the largest finite float."""
    return finite(scalar.divide(a, b))


def _float_squared_difference(a: Array, b: Array) -> Array:
    """The F32 kernel of SQUARED_DIFFERENCE."""
    difference = scalar.subtract(a, b)
    return scalar.multiply(difference, difference)


def of_floats(function: str, _: None) -> Kernel:
    """The F32 kernel of one of the three functions."""
    citation, loop = {
        "prelu": ("activations.cc: ApplyPrelu", _float_prelu),
        "divide": ("reference/div.h: Div", _float_divide),
        "squared_difference": ("squared_difference.cc: SquaredDifference", _float_squared_difference),
    }[function]
    return Kernel(f"float {function}", citation, loop, lanes=1)


_QUANTIZED: dict[str, KernelBuilder] = {
    "prelu": prelu,
    "divide": divide,
    "squared_difference": squared_difference,
}
_TYPES = {"prelu": QUANTIZED_TYPES, "divide": QUANTIZED_TYPES, "squared_difference": (DataType.QASYMM8_SIGNED,)}


def entries(scaling: Scaling = LATEST, types: Mapping[str, Sequence[DataType]] = _TYPES) -> Iterator[Entry]:
    """The entries of the three functions: for F32, and for the quantized types that `types` lists for each."""
    for function, build in _QUANTIZED.items():
        for data_type in types[function]:
            yield Entry(data_type, data_type, partial(build, scaling=scaling), LITERT, function)
        yield Entry(DataType.F32, DataType.F32, partial(of_floats, function), LITERT, function)
