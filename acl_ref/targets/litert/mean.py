"""MEAN and SUM, over all their axes at once. Every loop takes the sum of the stored values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ... import scalar
from ...checks import INT32, INT32_MAX, INT64, Array
from ...engine.mean import MeanKernel
from ...formats import DataType, Quant, zero_point
from ...hooks import hookable, instruction
from ...kernel import Kernel, unchanged
from ...parameters.mean import Mean
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, stored
from .rescale import LATEST, Multiplier, Scaling, quantize_multiplier

_CITATION = "reference/reduce.h: QuantizedMeanOrSum"


@hookable
def divided_by(count: int, multiplier: int, shift: int) -> Multiplier:
    """A multiplier and shift that also divide by `count`. The new multiplier is rounded down."""
    more_shift = min(count.bit_length() - 1, 31 - shift)
    return Multiplier((multiplier << more_shift) // count, shift + more_shift)


@instruction(lambda total, multiplier, shift: total * multiplier / 2**31 / 2**shift)
def rescale_wide(total: Array, multiplier: int, shift: int) -> Array:
    """MultiplyByQuantizedMultiplier's two roundings, for a sum of up to 48 bits and a shift to the right."""
    high_half = (total >> 31) * multiplier + (((total & INT32_MAX) * multiplier + 2**30) >> 31)
    return np.asarray(np.sign(high_half) * ((np.abs(high_half) + (1 << shift >> 1)) >> shift))


@hookable
def sum_can_overflow(source: Quant, count: int) -> bool:
    """Whether the sum of `count` inputs, each minus the zero point, can leave int32."""
    offset: int = source.offset
    return count * max(offset - source.data_type.min, source.data_type.max - offset) > INT32_MAX


def quantized(p: Mean, is_mean: bool, scaling: Scaling) -> Kernel:
    """The sum minus its zero points, rescaled once. For a mean, the multiplier also divides by the count.

    The runtimes always sum in int32, and a sum that leaves it is a listed defect. Here such a long sum is taken in
    int64, with the same roundings.
    """
    assert p.quants
    (source, out), count = p.quants, p.inputs_for_each
    to_output = quantize_multiplier(float(source.scale) / float(out.scale))
    multiplier, shift = to_output = divided_by(count, *to_output) if is_mean else to_output
    sum_of_zero_points = np.int64(zero_point(source) * count)

    def in_32_bits(total: Array) -> Array:
        return stored(scaling.rescale(scalar.subtract(total, sum_of_zero_points.astype(INT32)), multiplier, shift), out)

    def in_64_bits(total: Array) -> Array:
        s = scalar.shift_left(scalar.subtract(total, sum_of_zero_points), max(-shift, 0) % 32)
        return stored(rescale_wide(s, multiplier, max(shift, 0)), out)

    name, parameters = f"fixed-point {'mean' if is_mean else 'sum'}", to_output.as_parameters()
    kernel = MeanKernel(name, _CITATION, in_32_bits, lanes=1, parameters=parameters, axes=p.axes)
    if sum_can_overflow(source, count):
        return replace(kernel, name=f"{name} in 64 bits", body=in_64_bits, sum_type=INT64)
    return kernel


def mean_of_floats(p: Mean) -> Kernel:
    """The F32 mean: the sum, added from first to last, divided by the count."""

    def element(total: Array) -> Array:
        return scalar.divide(total, np.float32(p.inputs_for_each))

    return MeanKernel("float mean", "reference/reduce.h: Mean", element, lanes=1, axes=p.axes)


def sum_of_floats(p: Mean) -> Kernel:
    """The F32 sum, added from first to last."""
    return MeanKernel("float sum", "reference/reduce.h: ReduceGeneric", unchanged, lanes=1, axes=p.axes)


def entries(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """The types that LiteRT has MEAN for, each with what builds its kernel."""
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, partial(quantized, is_mean=True, scaling=scaling), LITERT)
    yield Entry(DataType.F32, DataType.F32, mean_of_floats, LITERT)


def sum_entries(scaling: Scaling = LATEST, types: Sequence[DataType] = QUANTIZED_TYPES) -> Iterator[Entry]:
    """The entries of SUM, for F32 and the quantized `types`."""
    for data_type in types:
        yield Entry(data_type, data_type, partial(quantized, is_mean=False, scaling=scaling), LITERT)
    yield Entry(DataType.F32, DataType.F32, sum_of_floats, LITERT)
