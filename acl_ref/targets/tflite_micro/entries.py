"""Where TFLite Micro uses LiteRT's arithmetic for other types or other operators than LiteRT does."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations, product

from ...checks import FLOAT32
from ...formats import BYTE_TYPES, DataType
from ..common.resizes import resize_entries
from ..litert import depth_convert, dequantize, layers, quantize, resize2d, softmax
from ..target import Entry, Verified

MICRO = Verified("TFLite Micro's reference kernels", "tflite-micro")

_SIGNED = (DataType.QASYMM8_SIGNED, DataType.QSYMM16)


def for_deconv2d() -> Iterator[Entry]:
    """TRANSPOSE_CONV of int16 has only int64 sums. It would read an int32 bias as int64, past the bias's end."""
    return layers.deconv2d_entries(layers.convolution_without_int32_sums_of_int16)


def for_depth_convert() -> Iterator[Entry]:
    """CAST has fewer types than LiteRT's, and takes NaN to 0."""
    for source, out in permutations((DataType.S8, DataType.S16, DataType.U32, DataType.S32, DataType.F32), 2):
        yield Entry(source, out, depth_convert.builder(source, out, nan_as=0), MICRO)


def for_dequantize() -> Iterator[Entry]:
    """DEQUANTIZE takes uint8, but no scale for each channel."""
    for entry in dequantize.entries():
        if entry.source is not DataType.QSYMM8_PER_CHANNEL:
            yield entry._replace(verified=MICRO)


def for_fully_connected() -> Iterator[Entry]:
    """FULLY_CONNECTED has the convolutions' fixed-point stage, where LiteRT's scales in float64."""
    build = partial(layers.requantize, "reference/integer_ops/fully_connected.h: FullyConnected")
    return layers.layer_entries(build, "reference/fully_connected.h: FullyConnected")


def for_quantize() -> Iterator[Entry]:
    """QUANTIZE has no scale for each channel, and uint8 only from and to int8."""
    for out in (*_SIGNED, DataType.QSYMM8):
        yield Entry(DataType.F32, out, quantize.from_float, MICRO)
    for source, out in (*product(_SIGNED, repeat=2), BYTE_TYPES, BYTE_TYPES[::-1]):
        yield Entry(source, out, quantize.requantize, MICRO)


def for_resize2d() -> Iterator[Entry]:
    """Resizing has LiteRT's kernels, for fewer types."""
    yield from resize_entries("nearest", resize2d.nearest, (*_SIGNED, DataType.F32), MICRO)
    yield from resize_entries("bilinear", resize2d.bilinear, (DataType.QASYMM8_SIGNED, DataType.F32), MICRO)


def for_softmax() -> Iterator[Entry]:
    """SOFTMAX of int16 fills its tables in float32, where LiteRT has float64. A few values in them differ by one."""
    yield from softmax.entries()
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, partial(softmax.of_int16, FLOAT32), MICRO)
