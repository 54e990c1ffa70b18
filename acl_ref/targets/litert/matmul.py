"""BATCH_MATMUL from int8 to int32 stores its exact sums. The zero points, which it would ignore, are honoured."""

from collections.abc import Iterator

from ...errors import bad_type
from ...formats import DataType
from ...kernel import Kernel, unchanged
from ...parameters.layers import FactorQuants
from ..target import Entry
from .common import LITERT


def store(quants: FactorQuants) -> Kernel:
    """The kernel that stores the sums unchanged. It refuses a uint8 right factor."""
    if quants[1].data_type is DataType.QASYMM8:
        raise bad_type("the data type of b", DataType.QASYMM8, "a signed type in LiteRT, like a's")
    return Kernel("matmul", "reference/batch_matmul.h: BatchMatMul", unchanged, lanes=1)


def entries() -> Iterator[Entry]:
    """The types that LiteRT has an int32 BATCH_MATMUL for, each with what builds its kernel."""
    yield Entry(DataType.QASYMM8_SIGNED, DataType.S32, store, LITERT)
