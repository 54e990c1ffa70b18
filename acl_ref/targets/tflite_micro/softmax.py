"""SOFTMAX of int16 fills its tables in float32, where LiteRT has float64. A few entries differ by one."""

from collections.abc import Iterator
from functools import partial

from ...checks import FLOAT32
from ...formats import DataType
from ..litert import softmax
from ..target import Row
from .inherited import MICRO, on_micro


def rows() -> Iterator[Row]:
    yield from on_micro(softmax.rows())
    yield Row(DataType.QSYMM16, DataType.QSYMM16, partial(softmax.of_int16, FLOAT32), MICRO)
