"""The mean, one axis at a time. Every work item takes the sum along its axis."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array, Dtype
from ...engine.mean import MeanKernel
from ...formats import BYTE_TYPES, DataType, Quant, zero_point
from ...hooks import instruction
from ...kernel import Kernel
from ...parameters.mean import Mean
from ..common.mean_passes import Pass, chained
from ..common.sequences import real_value, round_then_offset
from ..common.verified import OPENCL
from ..target import Entry


def _citation(this: Pass) -> str:
    """The library's function for a pass. Those for the other axes, _z and _w, have the arithmetic of _y."""
    return f"reduction_operation.cl: reduction_operation_{'x' if this.along_rows else 'y'}"


@instruction(lambda total, count: total / count)
def integer_divide(total: Array, count: int) -> Array:
    """C's division, which truncates: -7 / 2 gives -3."""
    return np.asarray(np.sign(total) * (np.abs(total) // count))


def integer_pass(dtype: Dtype, this: Pass) -> MeanKernel:
    """The kernel of one pass that averages stored integers, with a division that truncates."""

    def work_item(total: Array) -> Array:
        return scalar.saturate(integer_divide(total, this.length), dtype)

    return MeanKernel("integer mean", _citation(this), work_item, lanes=1, axes=(this.axis,))


def float_pass(out: Quant | None, this: Pass) -> MeanKernel:
    """The kernel of one pass over floats. With `out`, the last pass also quantizes its results."""

    def work_item(total: Array) -> Array:
        mean = scalar.divide(total, np.float32(this.length))
        if out is None or not this.is_last:
            return mean
        steps = scalar.divide(mean, out.scale)
        return round_then_offset(steps, zero_point(out), out.data_type.dtype, scalar.round_even)

    return MeanKernel("float mean", _citation(this), work_item, lanes=1, axes=(this.axis,))


def quantized(p: Mean) -> Kernel:
    """The kernel of an 8-bit mean (CLReduceMean.cpp: configure).

    It averages the stored integers if the output has the input's quantization, and otherwise real values.
    """
    assert p.quants
    source, out = p.quants
    if source == out:
        return chained(p, partial(integer_pass, out.data_type.dtype), INT32)
    to_real = partial(real_value, offset=zero_point(source), scale=source.scale)
    dequantize = Kernel("dequantization", "dequantization_layer.cl: dequantization_layer", to_real, lanes=1)
    return chained(p, partial(float_pass, out), FLOAT32, dequantize)


def of_floats(p: Mean) -> Kernel:
    """The kernel of a float mean, with a pass for each axis."""
    return chained(p, partial(float_pass, None), FLOAT32)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `mean`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, quantized, OPENCL)
    yield Entry(DataType.F32, DataType.F32, of_floats, OPENCL)
