"""Where TFLite Micro uses LiteRT's arithmetic for other types or other operators than LiteRT does."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

from ...checks import FLOAT32
from ...formats import DataType
from ..common.resizes import resize_entries
from ..litert import batch_matmul, depth_convert, dequantize, elementwise, layers, multiply, quantize, resize2d, softmax
from ..litert.common import SIGNED_TYPES
from ..litert.rescale import LATEST, Scaling
from ..target import Entry, Verified

MICRO = Verified("TFLite Micro's reference kernels", "tflite-micro")

_INT8, _WITH_INT16_ZERO_POINT = DataType.QASYMM8_SIGNED, (*SIGNED_TYPES, DataType.QASYMM16_SIGNED)


def is_in_micro(entry: Entry) -> bool:
    """Whether TFLite Micro has an entry of LiteRT's. It takes uint8 only in the entries that are marked as its own."""
    return entry.source is not DataType.QASYMM8 or entry.verified is MICRO


def for_batch_matmul(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """BATCH_MATMUL takes two factors of one type, where LiteRT also takes int16 with int8."""
    return batch_matmul.entries(scaling, takes_int8_with_int16=False)


def for_deconv2d(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """TRANSPOSE_CONV of int16 has only the stage for int64. That it misreads an int32 bias is a listed defect."""
    for entry in layers.deconv2d_entries(scaling):
        yield entry._replace(always_sums_in_int64=entry.source is DataType.QSYMM16)


def for_depth_convert() -> Iterator[Entry]:
    """CAST has fewer types than LiteRT's, and takes NaN to 0."""
    for source, out in permutations((DataType.S8, DataType.S16, DataType.U32, DataType.S32, DataType.F32), 2):
        yield Entry(source, out, depth_convert.builder(source, out, nan_as=0), MICRO)


def for_dequantize() -> Iterator[Entry]:
    """DEQUANTIZE takes uint8, and int16 with a zero point, but no scale for each channel."""
    for source in (DataType.QASYMM8, *SIGNED_TYPES, DataType.QSYMM8, DataType.QASYMM16_SIGNED):
        yield Entry(source, DataType.F32, dequantize.dequantize, MICRO)


def for_elementwise(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """DIV has no int16, which LiteRT has. SQUARED_DIFFERENCE has int16, which LiteRT has not."""
    return elementwise.entries(scaling, {"prelu": SIGNED_TYPES, "divide": (_INT8,), "squared_difference": SIGNED_TYPES})


def for_fully_connected(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """FULLY_CONNECTED has the convolutions' fixed-point stage, where LiteRT's scales in float64."""
    build = partial(layers.requantize, "reference/integer_ops/fully_connected.h: FullyConnected", scaling=scaling)
    return layers.layer_entries(build, "reference/fully_connected.h: FullyConnected")


def for_multiply(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """From int16 to int8, TFLite Micro has MUL's usual arithmetic, at any scales. It uses that only inside an LSTM."""
    for source, out in ((_INT8, _INT8), (DataType.QSYMM16, DataType.QSYMM16), (DataType.QSYMM16, _INT8)):
        yield Entry(source, out, partial(multiply.quantized, scaling=scaling), MICRO)
    yield Entry(DataType.F32, DataType.F32, multiply.of_floats, MICRO)


def for_quantize(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """QUANTIZE has no scale for each channel, and uint8 only from and to int8."""
    outputs = {
        DataType.F32: (*_WITH_INT16_ZERO_POINT, DataType.QSYMM8),
        DataType.QASYMM8: (_INT8,),
        _INT8: (*_WITH_INT16_ZERO_POINT, DataType.QASYMM32_SIGNED, DataType.QASYMM8),
        DataType.QSYMM16: (*_WITH_INT16_ZERO_POINT, DataType.QASYMM32_SIGNED),
        DataType.QASYMM16_SIGNED: (*_WITH_INT16_ZERO_POINT, DataType.QASYMM32_SIGNED),
    }
    return (entry._replace(verified=MICRO) for entry in quantize.entries(scaling, outputs))


def for_resize2d() -> Iterator[Entry]:
    """Resizing has LiteRT's kernels, for fewer types."""
    yield from resize_entries("nearest", resize2d.nearest, (*SIGNED_TYPES, DataType.F32), MICRO)
    yield from resize_entries("bilinear", resize2d.bilinear, (_INT8, DataType.F32), MICRO)


def for_softmax(scaling: Scaling = LATEST) -> Iterator[Entry]:
    """SOFTMAX of int16 fills its tables in float32, where LiteRT has float64. A few values in them differ by one."""
    return softmax.entries(scaling, table_type=FLOAT32)
