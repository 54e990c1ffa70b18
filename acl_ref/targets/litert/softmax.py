"""SOFTMAX. The quantized kernels use integers alone: gemmlowp's series for 8 bits, and two tables for 16."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT64, INT32, INT32_MAX, INT64, Array, Dtype, Value
from ...errors import bad_value
from ...formats import BYTE_TYPES, DataType
from ...hooks import hookable
from ...kernel import Kernel, Loop, SoftmaxKernel
from ...parameters.softmax import Softmax
from ..common import floats
from ..target import Entry
from .broken_scales import overflows_as_the_runtime
from .common import LITERT
from .fixed_point import bit_length, exp_on_negative_values, normalized_reciprocal, rounding_shift
from .int16_table import interpolate, populate
from .rescale import LATEST, Scaling, multiply_by_quantized_multiplier, quantize_multiplier

_EXPONENT_INTEGER_BITS, _SUM_INTEGER_BITS = 5, 12  # of the 8-bit kernel
_INT16, _INT16_RANGE = np.dtype(np.int16), 65535
_LOWEST_EXPONENT = -10  # in the 16-bit kernel's table


def _kernel(
    citation: str, p: Softmax, exponential: Loop, term: Loop, element: Loop, parameters: Mapping[str, Value]
) -> Kernel:
    """An integer softmax from its three loops, which `SoftmaxKernel` describes."""
    return SoftmaxKernel(
        "fixed-point softmax",
        citation,
        element,
        lanes=1,
        parameters=parameters,
        exponential=Kernel("exponential", citation, exponential, lanes=1),
        takes_distance=True,
        term=term,
        vectors_end=p.width,
        order="any",
    )


@hookable
def sum_as_int32(total: Array) -> Array:
    """A row's sum of exponentials, saturated to int32. With a larger sum, every output would round to 0 anyway."""
    return np.asarray(np.minimum(total, INT32_MAX), INT32)


def of_bytes(p: Softmax) -> Kernel:
    """8-bit input, to 8 or 16 bits. Each exponential is gemmlowp's, of the distance from the row's maximum."""
    p.require_usual_output()
    one = 2 ** (31 - _EXPONENT_INTEGER_BITS)
    if (per_step := float(p.beta) * float(p.quant.scale)) * one <= 1:  # the runtimes abort
        raise bad_value("beta * x.quant.scale", per_step, "more than 2**-26 for 8-bit input in TFLite")
    multiplier, shift = quantize_multiplier(min(per_step * one, INT32_MAX))
    radius = (2**_EXPONENT_INTEGER_BITS - 1) * one >> -shift  # greater distances would overflow, and count as 0
    output_bits, lowest = 8 * p.dtype.itemsize, int(np.iinfo(p.dtype).min)

    def exponential(distance: Array) -> Array:
        exponent = multiply_by_quantized_multiplier(-distance.astype(INT32), multiplier, shift)
        return np.where(distance <= radius, exp_on_negative_values(exponent, _EXPONENT_INTEGER_BITS), 0)

    def term(exponential: Array) -> Array:
        return rounding_shift(exponential, _SUM_INTEGER_BITS).astype(INT64)

    def element(exponential: Array, total: Array) -> Array:
        reciprocal, bits = normalized_reciprocal(sum_as_int32(total))
        share = scalar.doubling_high_multiply(exponential, reciprocal)
        steps = scalar.rounding_shift(share, bits - 1 + _SUM_INTEGER_BITS - output_bits)
        return scalar.saturate(scalar.add(steps, lowest), p.dtype)

    parameters = {"input_multiplier": multiplier, "input_left_shift": -shift, "diff_min": -radius}
    return _kernel("reference/softmax.h: Softmax", p, exponential, term, element, parameters)


def _int16_tables(float_type: Dtype) -> tuple[Array, Array]:
    """exp(x) from -10 to 0, and 1 / (1 + x) from 0 to 1. Both give steps of 2**-15."""

    def table(function: Callable[[Array], Array], width: int, zero_point: int) -> Array:
        return populate(function, width / _INT16_RANGE, zero_point, 2 / _INT16_RANGE, float_type.type)

    def exp(x: Array) -> Array:
        return np.asarray(np.exp(x.astype(FLOAT64)), float_type)

    return table(exp, -_LOWEST_EXPONENT, 32767), table(lambda x: 1 / (1 + x), 1, -32768)


def _short_of_overflow(distance: Array, shift: int) -> Array:
    """Limit a distance from the row's maximum so that a left shift cannot overflow it.

    The result is the same, because any distance that is limited lies far past the end of the table of exponentials.
    """
    return np.asarray(np.minimum(distance, INT32_MAX >> max(-shift, 0) % 32))


def of_int16(table_type: Dtype, p: Softmax, scaling: Scaling) -> Kernel:
    """int16 input and output, by a table of exp and one of the reciprocal. The runtime fills them in `table_type`."""
    p.require_usual_output()
    exp_table, reciprocal_table = _int16_tables(table_type)
    per_step = float(scaling.precision(p.beta) * p.quant.scale)
    multiplier, shift = quantize_multiplier(per_step / (-_LOWEST_EXPONENT / _INT16_RANGE))
    overflows = overflows_as_the_runtime(p.quant)

    def exponential(distance: Array) -> Array:
        distance = distance.astype(INT32) if overflows else _short_of_overflow(distance.astype(INT32), shift)
        below_top = scaling.rescale(-distance, multiplier, shift)
        return interpolate(scalar.saturate(scalar.add(below_top, 32767), _INT16), exp_table)

    def element(exponential: Array, total: Array) -> Array:
        total = sum_as_int32(total)
        bits = bit_length(total)
        one_plus_x = scalar.rounding_shift_up(scalar.shift_left(scalar.widen(total, INT64), 16), bits - 1)
        reciprocal = interpolate(scalar.saturate(scalar.subtract(one_plus_x, 2**16 + 2**15), _INT16), reciprocal_table)
        share = scalar.multiply(scalar.widen(exponential, INT32), reciprocal)
        return scalar.saturate(scalar.rounding_shift_up(share, bits - 1), _INT16)

    parameters: dict[str, Value] = {
        "input_multiplier": multiplier,
        "input_left_shift": -shift,
        "exp_table": exp_table,
        "reciprocal_table": reciprocal_table,
    }
    return _kernel("reference/softmax.h: SoftmaxInt16", p, exponential, lambda s: s.astype(INT64), element, parameters)


def entries(scaling: Scaling = LATEST, table_type: Dtype = FLOAT64) -> Iterator[Entry]:
    """The types that LiteRT has SOFTMAX for. `table_type` is the float type that the int16 tables are filled in."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, of_bytes, LITERT)
        yield Entry(data_type, DataType.QASYMM16_SIGNED, of_bytes, LITERT)
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, partial(of_int16, table_type, scaling=scaling), LITERT)
    yield Entry(DataType.F32, DataType.F32, partial(floats.softmax, "reference/softmax.h: Softmax"), LITERT)
