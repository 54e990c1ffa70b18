"""CAST has fewer types than LiteRT's, and takes NaN to 0."""

from collections.abc import Iterator
from itertools import permutations

from ...formats import DataType
from ..litert.depth_convert import builder
from ..target import Row
from .inherited import MICRO


def rows() -> Iterator[Row]:
    for source, out in permutations((DataType.S8, DataType.S16, DataType.U32, DataType.S32, DataType.F32), 2):
        yield Row(source, out, builder(source, out, nan_as=0), MICRO)
