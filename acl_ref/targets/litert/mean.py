"""MEAN, over all its axes at once. Every loop takes the sum."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import INT32, Array
from ...engine.mean import MeanKernel
from ...formats import DataType, zero_point
from ...kernel import Kernel
from ...operators.mean import Mean
from ...steps import step
from ..target import Row
from .common import LITERT, QUANTIZED_TYPES
from .rescale import multiply_by_quantized_multiplier, quantize_multiplier


@step
def divided_by(count: int, multiplier: int, shift: int) -> tuple[int, int]:
    """A multiplier and shift that also divide by `count`. The new multiplier is rounded down."""
    more_shift = min(count.bit_length() - 1, 31 - shift)
    return (multiplier << more_shift) // count, shift + more_shift


def quantized(p: Mean) -> Kernel:
    assert p.quants
    (source, out), count = p.quants, p.inputs_for_each
    multiplier, shift = divided_by(count, *quantize_multiplier(float(source.scale) / float(out.scale)))
    sum_of_zero_points = np.int64(zero_point(source) * count).astype(INT32)

    def element(total: Array) -> Array:
        s = multiply_by_quantized_multiplier(scalar.subtract(total, sum_of_zero_points), multiplier, shift)
        return scalar.saturate(scalar.add(s, zero_point(out)), out.data_type.dtype)

    return MeanKernel("fixed-point mean", "reference/reduce.h: QuantizedMeanOrSum", element, lanes=1, axes=p.axes)


def of_floats(p: Mean) -> Kernel:
    def element(total: Array) -> Array:
        return scalar.divide(total, np.float32(p.inputs_for_each))

    return MeanKernel("float mean", "reference/reduce.h: Mean", element, lanes=1, axes=p.axes)


def rows() -> Iterator[Row]:
    for data_type in QUANTIZED_TYPES:
        yield Row(data_type, data_type, quantized, LITERT)
    yield Row(DataType.F32, DataType.F32, of_floats, LITERT)
