"""Concatenation. Lanes truncate, and the leftover loop rounds."""

from collections.abc import Iterator

from ..neon import concatenate as neon
from ..target import Row
from .architecture import AARCH32, on_armv7


def rows() -> Iterator[Row]:
    return on_armv7(neon.rows(AARCH32))
