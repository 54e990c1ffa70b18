"""SUB, which is ADD with the rescaled b subtracted, and has ADD's limit on the output scale."""

from collections.abc import Iterator

from ..litert import add
from ..target import Row
from .inherited import on_micro


def rows() -> Iterator[Row]:
    return on_micro(add.rows(sign=-1))
