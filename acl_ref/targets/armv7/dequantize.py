"""As on AArch64."""

from collections.abc import Iterator

from ...formats import DataType
from ..common.builds import as_on_neon
from ..common.verified import ARMV7, ARMV7_SCALAR_FUNCTION
from ..neon.dequantize import dequantize
from ..target import Row


def rows() -> Iterator[Row]:
    yield from as_on_neon("dequantize", ARMV7)
    yield Row(DataType.QASYMM16, DataType.F32, dequantize, ARMV7_SCALAR_FUNCTION)
