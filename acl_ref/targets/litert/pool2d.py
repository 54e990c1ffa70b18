"""The pools. Every loop takes (pooled, cells): a window's maximum or sum, and how many positions it counts."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import FLOAT32_MAX, INT32, INT64, Array
from ...errors import bad_value
from ...formats import DataType
from ...hooks import instruction, standing_for
from ...kernel import Kernel, MaxPoolKernel
from ...parameters.pooling import Pooling
from ..common import floats
from ..neon.pool2d import Cells, average
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES, finite


@instruction(lambda total, cells: total / cells)
def rounding_divide(total: Array, cells: Cells) -> Array:
    """total / cells as int32, with ties away from zero."""
    magnitude = (np.abs(total, dtype=INT64) + cells // 2) // cells
    return np.asarray(np.sign(total) * magnitude, INT32)


@standing_for(average)
def integer_average(total: Array, cells: Cells) -> Array:
    """The average of the stored values. A tie therefore goes away from stored 0, and not from the zero point."""
    return rounding_divide(total, cells)


def quantized(p: Pooling) -> Kernel:
    """The maximum, or the rounded average, of the stored values. The output must have the input's quantization."""
    if p.quants and p.requantizes:
        raise bad_value("quant", p.quants[1], f"the input's, {p.quants[0]}: TFLite's pools do not requantize")

    def element(pooled: Array, cells: Cells) -> Array:
        return scalar.saturate(integer_average(pooled, cells), p.dtype) if p.kind == "avg" else pooled

    function = "AveragePool" if p.kind == "avg" else "MaxPool"
    return Kernel("integer pooling", f"reference/integer_ops/pooling.h: {function}", element, lanes=1)


def of_floats(p: Pooling) -> Kernel:
    """The F32 maximum, average or L2 pool, clamped to the finite floats."""
    if p.kind == "max":
        # The search starts from the lowest finite float, and a NaN is never larger.
        def element(maximum: Array, cells: Cells) -> Array:
            return finite(np.fmax(maximum, np.float32(-FLOAT32_MAX)))

        return MaxPoolKernel("float pooling", "reference/pooling.h: MaxPool", element, lanes=1, larger=np.fmax)
    kernel = floats.pooling(f"reference/pooling.h: {'AveragePool' if p.kind == 'avg' else 'L2Pool'}", p)
    return kernel.clamped(-FLOAT32_MAX, FLOAT32_MAX)


def entries() -> Iterator[Entry]:
    """The types that LiteRT has its pools for, each with what builds its kernel."""
    for data_type in QUANTIZED_TYPES:
        yield Entry(data_type, data_type, quantized, LITERT)
    yield Entry(DataType.F32, DataType.F32, of_floats, LITERT)
