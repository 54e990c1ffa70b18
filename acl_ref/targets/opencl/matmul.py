"""The matrix product's sums are exact, and are stored as they are."""

from collections.abc import Iterator

from ...formats import BYTE_TYPES, DataType
from ...kernel import Kernel, unchanged
from ..common.verified import OPENCL
from ..target import Entry

STORE = Kernel("matmul", "ClGemmLowpMatrixMultiplyCore.cpp: run", unchanged, lanes=1)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `matmul`: a kernel for each pair of data types that the target has."""
    for source in BYTE_TYPES:
        yield Entry(source, DataType.S32, lambda _: STORE, OPENCL)
