"""Subtraction, which is addition's kernel with another operation."""

from collections.abc import Iterator
from functools import partial

from ...formats import DataType
from ..common.verified import OPENCL
from ..target import Row
from . import add


def rows() -> Iterator[Row]:
    yield from add.rows(sign=-1)
    yield Row(DataType.QSYMM16, DataType.QSYMM16, partial(add.quantized, -1), OPENCL)
