"""SOFTMAX. The quantized kernels use integers alone: gemmlowp's series for 8 bits, and two tables for 16."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT64, INT32, INT32_MAX, INT64, Array, Dtype
from ...errors import bad_value
from ...formats import BYTE_TYPES, DataType
from ...hooks import hookable
from ...kernel import Kernel, Loop, SoftmaxKernel
from ...parameters.softmax import Softmax
from ..common import floats
from ..target import Entry
from .common import LITERT
from .fixed_point import exp_on_negative_values, one_over_one_plus_x, rounding_shift
from .int16_table import interpolate, populate
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier

_EXPONENT_INTEGER_BITS, _SUM_INTEGER_BITS = 5, 12  # of the 8-bit kernel
_INT16, _INT16_RANGE = np.dtype(np.int16), 65535
_LOWEST_EXPONENT = -10  # in the 16-bit kernel's table


def _kernel(citation: str, p: Softmax, exponential: Loop, term: Loop, element: Loop) -> Kernel:
    return SoftmaxKernel(
        "fixed-point softmax",
        citation,
        element,
        lanes=1,
        exponential=Kernel("exponential", citation, exponential, lanes=1),
        takes_distance=True,
        term=term,
        vectors_end=p.width,
        order="any",
    )


@hookable
def sum_as_int32(total: Array) -> Array:
    """Beyond int32, every share of a row's sum rounds to 0."""
    return np.asarray(np.minimum(total, INT32_MAX), INT32)


def _bit_length(s: Array) -> Array:
    return np.asarray(np.frexp(s)[1], INT32)


def of_bytes(p: Softmax) -> Kernel:
    p.require_usual_output()
    one = 2 ** (31 - _EXPONENT_INTEGER_BITS)
    if (per_step := float(p.beta) * float(p.quant.scale)) * one <= 1:  # the runtimes abort
        raise bad_value("beta * x.quant.scale", per_step, "more than 2**-26 for 8-bit input in TFLite")
    multiplier, shift = quantize_multiplier(min(per_step * one, INT32_MAX))
    radius = (2**_EXPONENT_INTEGER_BITS - 1) * one >> -shift  # greater distances would overflow, and count as 0

    def exponential(distance: Array) -> Array:
        exponent = multiply_by_quantized_multiplier(-distance.astype(INT32), multiplier, shift)
        return np.where(distance <= radius, exp_on_negative_values(exponent, _EXPONENT_INTEGER_BITS), 0)

    def term(exponential: Array) -> Array:
        return rounding_shift(exponential, _SUM_INTEGER_BITS).astype(INT64)

    def element(exponential: Array, total: Array) -> Array:
        total = sum_as_int32(total)
        bits = _bit_length(total)
        reciprocal = one_over_one_plus_x((total << (32 - bits)) & INT32_MAX)  # total is (1 + x) * 2**(bits - 1)
        share = scalar.doubling_high_multiply(exponential, reciprocal)
        s = scalar.rounding_shift(share, bits + _SUM_INTEGER_BITS - 9)  # to steps of 1/256
        return scalar.saturate(scalar.add(s, p.quant.data_type.min), p.dtype)

    return _kernel("reference/softmax.h: Softmax", p, exponential, term, element)


def _int16_tables(float_type: Dtype) -> tuple[Array, Array]:
    """exp(x) from -10 to 0, and 1 / (1 + x) from 0 to 1. Both give steps of 2**-15."""

    def table(function: Callable[[Array], Array], width: int, zero_point: int) -> Array:
        return populate(function, width / _INT16_RANGE, zero_point, 2 / _INT16_RANGE, float_type.type)

    def exp(x: Array) -> Array:
        return np.asarray(np.exp(x.astype(FLOAT64)), float_type)

    return table(exp, -_LOWEST_EXPONENT, 32767), table(lambda x: 1 / (1 + x), 1, -32768)


@hookable
def short_of_overflow(distance: Array, shift: int) -> Array:
    """A distance that survives the left shift. Any that would not is far past the table's end."""
    return np.asarray(np.minimum(distance, INT32_MAX >> max(-shift, 0)))


def of_int16(float_type: Dtype, p: Softmax) -> Kernel:
    """`float_type` is what the runtime fills its tables in."""
    p.require_usual_output()
    exp_table, reciprocal_table = _int16_tables(float_type)
    multiplier, shift = quantize_multiplier(float(p.beta) * float(p.quant.scale) / (-_LOWEST_EXPONENT / _INT16_RANGE))

    def exponential(distance: Array) -> Array:
        difference = -short_of_overflow(distance.astype(INT32), shift)
        below_top = multiply_by_quantized_multiplier(difference, multiplier, shift)
        return interpolate(scalar.saturate(scalar.add(below_top, 32767), _INT16), exp_table)

    def element(exponential: Array, total: Array) -> Array:
        total = sum_as_int32(total)
        bits = _bit_length(total)
        one_plus_x = scalar.rounding_shift_up(scalar.shift_left(scalar.widen(total, INT64), 16), bits - 1)
        reciprocal = interpolate(scalar.saturate(scalar.subtract(one_plus_x, 2**16 + 2**15), _INT16), reciprocal_table)
        share = scalar.multiply(scalar.widen(exponential, INT32), reciprocal)
        return scalar.saturate(scalar.rounding_shift_up(share, bits - 1), _INT16)

    return _kernel("reference/softmax.h: SoftmaxInt16", p, exponential, lambda s: s.astype(INT64), element)


def entries() -> Iterator[Entry]:
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, of_bytes, LITERT)
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, partial(of_int16, FLOAT64), LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(floats.softmax, "reference/softmax.h: Softmax"), LITERT)
