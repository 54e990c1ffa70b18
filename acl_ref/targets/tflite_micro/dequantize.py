"""DEQUANTIZE takes uint8, but no scale for each channel."""

from collections.abc import Iterator

from ...formats import DataType
from ..litert import dequantize
from ..target import Row
from .inherited import MICRO


def rows() -> Iterator[Row]:
    return (row._replace(verified=MICRO) for row in dequantize.rows() if row.source is not DataType.QSYMM8_PER_CHANNEL)
