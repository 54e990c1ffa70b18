"""QUANTIZE has no scale for each channel, and uint8 only from and to int8."""

from collections.abc import Iterator
from itertools import product

from ...formats import BYTE_TYPES, DataType
from ..litert.quantize import from_float, requantize
from ..target import Row
from .inherited import MICRO

_SIGNED = (DataType.QASYMM8_SIGNED, DataType.QSYMM16)


def rows() -> Iterator[Row]:
    for out in (*_SIGNED, DataType.QSYMM8):
        yield Row(DataType.F32, out, from_float, MICRO)
    for source, out in (*product(_SIGNED, repeat=2), BYTE_TYPES, BYTE_TYPES[::-1]):
        yield Row(source, out, requantize, MICRO)
