"""DILATE only moves values."""

from collections.abc import Iterator

from ...formats import DataType
from ...kernel import Kernel, unchanged
from ..target import Entry
from .common import LITERT, QUANTIZED_TYPES

COPY = Kernel("upsample", "dilate.cc: Dilate", unchanged, lanes=1)


def entries() -> Iterator[Entry]:
    """The types that LiteRT has DILATE for, each with what builds its kernel."""
    for data_type in (*QUANTIZED_TYPES, DataType.F32):
        yield Entry(data_type, data_type, lambda _: COPY, LITERT)
