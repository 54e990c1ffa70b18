"""MEAN, over all its axes at once. Every loop takes the sum."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import INT32, INT32_MAX, INT64, Array
from ...engine.mean import MeanKernel
from ...formats import DataType, Quant, zero_point
from ...geometry import Shape
from ...hooks import hookable, instruction
from ...kernel import Kernel
from ...parameters.mean import Mean
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier

_CITATION = "reference/reduce.h: QuantizedMeanOrSum"


@hookable
def divided_by(count: int, multiplier: int, shift: int) -> tuple[int, int]:
    """A multiplier and shift that also divide by `count`. The new multiplier is rounded down."""
    more_shift = min(count.bit_length() - 1, 31 - shift)
    return (multiplier << more_shift) // count, shift + more_shift


def _rescale_of(source: Quant, out: Quant, count: int) -> tuple[int, int]:
    return divided_by(count, *quantize_multiplier(float(source.scale) / float(out.scale)))


def in_32_bits(source: Quant, out: Quant, count: int, axes: Shape) -> Kernel:
    multiplier, shift = _rescale_of(source, out, count)
    sum_of_zero_points = np.int64(zero_point(source) * count).astype(INT32)

    def element(total: Array) -> Array:
        s = multiply_by_quantized_multiplier(scalar.subtract(total, sum_of_zero_points), multiplier, shift)
        return scalar.saturate(scalar.add(s, zero_point(out)), out.data_type.dtype)

    return MeanKernel("fixed-point mean", _CITATION, element, lanes=1, axes=axes)


@instruction(lambda total, multiplier, shift: total * multiplier / 2**31 / 2**shift)
def rescale_wide(total: Array, multiplier: int, shift: int) -> Array:
    """MultiplyByQuantizedMultiplier's two roundings, for a sum of up to 48 bits and a shift to the right."""
    high_half = (total >> 31) * multiplier + (((total & INT32_MAX) * multiplier + 2**30) >> 31)
    return np.asarray(np.sign(high_half) * ((np.abs(high_half) + (1 << shift >> 1)) >> shift))


def in_64_bits(source: Quant, out: Quant, count: int, axes: Shape) -> Kernel:
    """The same results as `in_32_bits` wherever the sum fits. Where it does not, the runtimes' wraps: a defect."""
    multiplier, shift = _rescale_of(source, out, count)

    def element(total: Array) -> Array:
        s = scalar.shift_left(scalar.subtract(total, zero_point(source) * count), max(-shift, 0))
        s = rescale_wide(s, multiplier, max(shift, 0))
        return scalar.saturate(scalar.add(s, zero_point(out)), out.data_type.dtype)

    return MeanKernel("fixed-point mean of a long sum", _CITATION, element, lanes=1, axes=axes, sum_type=INT64)


@hookable
def sum_can_overflow(source: Quant, count: int) -> bool:
    offset: int = source.offset
    return count * max(offset - source.data_type.min, source.data_type.max - offset) > INT32_MAX


def quantized(p: Mean) -> Kernel:
    assert p.quants
    kernel = in_64_bits if sum_can_overflow(p.quants[0], p.inputs_for_each) else in_32_bits
    return kernel(*p.quants, p.inputs_for_each, p.axes)


def of_floats(p: Mean) -> Kernel:
    def element(total: Array) -> Array:
        return scalar.divide(total, np.float32(p.inputs_for_each))

    return MeanKernel("float mean", "reference/reduce.h: Mean", element, lanes=1, axes=p.axes)


def entries() -> Iterator[Entry]:
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, quantized, LITERT)
    yield Entry(DataType.F32, DataType.F32, of_floats, LITERT)
