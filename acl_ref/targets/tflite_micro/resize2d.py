"""Resizing, by LiteRT's kernels, for fewer types."""

from collections.abc import Iterator

from ...formats import DataType
from ..common.resizes import resize_rows
from ..litert.resize2d import bilinear, nearest
from ..target import Row
from .inherited import MICRO


def rows() -> Iterator[Row]:
    yield from resize_rows("nearest", nearest, (DataType.QASYMM8_SIGNED, DataType.QSYMM16, DataType.F32), MICRO)
    yield from resize_rows("bilinear", bilinear, (DataType.QASYMM8_SIGNED, DataType.F32), MICRO)
