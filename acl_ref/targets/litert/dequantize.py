"""DEQUANTIZE. Its product is exact in float64 and then rounded, which is what one float32 product gives."""

from collections.abc import Iterator

from ...checks import Array, Value
from ...formats import DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Dequantization
from ..common.sequences import real_value
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES


def dequantize(p: Dequantization) -> Kernel:
    """The kernel that gives (x - zero point) * scale, with one scale or one for each channel."""

    def element(s: Array, scale: Value) -> Array:
        return real_value(s, zero_point(p.source), scale)

    citation = f"reference/dequantize.h: {'PerChannelDequantize' if p.source.per_channel else 'Dequantize'}"
    return Kernel("dequantize", citation, element, lanes=1, constants={"scale": p.source.scale_for(p.shape)})


def entries() -> Iterator[Entry]:
    """The types that LiteRT has DEQUANTIZE for, each with what builds its kernel."""
    for source in (*QUANTIZED_TYPES, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL):
        yield Entry(source, DataType.F32, dequantize, LITERT)
