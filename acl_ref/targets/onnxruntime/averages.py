"""MaxPool, QLinearAveragePool and QLinearGlobalAveragePool, which also serves as the mean."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array
from ...engine.mean import MeanKernel
from ...engine.ordered_pooling import OrderedSumKernel
from ...errors import bad_value
from ...formats import BYTE_TYPES, DataType, Quant, zero_point
from ...kernel import Kernel, Loop
from ...parameters.mean import Mean
from ...parameters.pooling import Pooling
from ..common import floats
from ..common.sequences import real_value, round_then_offset
from ..target import Entry
from .common import ONNXRUNTIME, round_and_saturate

_GLOBAL_CITATION = "mlas/lib/qlgavgpool.cpp: MlasQLinearGlobalAveragePoolNchw"
_MOST_AVERAGED = 2**23  # values; the sum of more could leave int32


def _global_average(source: Quant, out: Quant, count: int) -> tuple[Loop, np.float32]:
    """The loop from an integer sum of `count` stored values to their average, and the factor that it scales by."""
    scale = source.scale / (out.scale * np.float32(count))
    if count > _MOST_AVERAGED:
        raise bad_value("the number of values in an average", count, f"at most {_MOST_AVERAGED:,} on ONNX Runtime")
    if not 2**-32 <= scale < 256:
        raise bad_value("x's scale / (quant.scale * the values averaged)", scale, "from 2**-32 to below 256")

    def element(total: Array) -> Array:
        centred = scalar.subtract(scalar.widen(total, INT32), zero_point(source) * count)
        steps = scalar.multiply(scalar.to_float(centred), scale)
        return round_then_offset(steps, zero_point(out), out.data_type.dtype, scalar.round_even)

    return element, scale


def _average_of_reals(source: Quant, out: Quant) -> Kernel:
    """Dequantize, add a window's values one by one in float32, divide, and quantize."""

    def term(s: Array) -> Array:
        return real_value(s, zero_point(source), source.scale)

    def element(total: Array, cells: int | Array) -> Array:
        steps = scalar.divide(scalar.divide(total, np.asarray(cells, FLOAT32)), out.scale)
        return round_and_saturate(scalar.add(steps, np.float32(zero_point(out))), out.data_type.dtype)

    return OrderedSumKernel("float32 average", "qlinear_pool.cc: QLinearPool2DTask", element, lanes=1, term=term)


def quantized_pool(p: Pooling) -> Kernel:
    """Choose the kernel of an 8-bit pool. An average of the whole unpadded image has one of its own."""
    assert p.quants
    if p.kind == "max":
        if p.requantizes:
            raise bad_value("quant", p.quants[1], f"the input's, {p.quants[0]}: ONNX's MaxPool does not requantize")
        return Kernel("max pooling", "pool.cc: MaxPoolV8", lambda maximum, cells: maximum, lanes=1)
    if any(axis.size != axis.length or axis.before or axis.after for axis in p.window):
        return _average_of_reals(*p.quants)
    average, scale = _global_average(*p.quants, p.size[0] * p.size[1])
    return Kernel(
        "global average", _GLOBAL_CITATION, lambda total, cells: average(total), lanes=1, parameters={"scale": scale}
    )


def float_pool(p: Pooling) -> Kernel:
    """The kernel of a pool of floats."""
    return floats.pooling("mlas/lib/pooling.cpp: MlasPool", p)


def quantized_mean(p: Mean) -> Kernel:
    """The kernel of an 8-bit mean, which is that of a global average."""
    assert p.quants
    average, scale = _global_average(*p.quants, p.inputs_for_each)
    return MeanKernel("global average", _GLOBAL_CITATION, average, lanes=1, parameters={"scale": scale}, axes=p.axes)


def float_mean(p: Mean) -> Kernel:
    """The kernel of a mean of floats, which divides the whole sum once."""

    def element(total: Array) -> Array:
        return scalar.divide(total, np.float32(p.inputs_for_each))

    return MeanKernel("float mean", "reduction_ops.cc: ReduceMean", element, lanes=1, axes=p.axes)


def pool_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `pool2d`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, quantized_pool, ONNXRUNTIME)
    yield Entry(DataType.F32, DataType.F32, float_pool, ONNXRUNTIME)


def mean_entries() -> Iterator[Entry]:
    """The dispatcher's entries for `mean`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, quantized_mean, ONNXRUNTIME)
    yield Entry(DataType.F32, DataType.F32, float_mean, ONNXRUNTIME)
