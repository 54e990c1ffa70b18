"""The mean. Only a pass over the last axis rounds; the others truncate."""

from collections.abc import Iterator

from ..neon import mean as neon
from ..target import Row
from .architecture import AARCH32, on_armv7


def rows() -> Iterator[Row]:
    return on_armv7(neon.rows(AARCH32))
