"""Upsampling only moves values."""

from collections.abc import Iterator

from ...formats import BYTE_TYPES, FLOAT_TYPES
from ...kernel import Kernel, unchanged
from ..common.verified import NEON, unless_half
from ..target import Entry

COPY = Kernel("upsample", "CPPUpsampleKernel.cpp: run", unchanged, lanes=1)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `upsample2d`: a kernel for each pair of data types that the target has."""
    for data_type in (*BYTE_TYPES, *FLOAT_TYPES):
        yield Entry(data_type, data_type, lambda _: COPY, unless_half(NEON, data_type))
