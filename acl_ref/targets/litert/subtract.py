"""SUB, which is ADD with the rescaled b subtracted. Unlike ADD, it takes an output multiplier of 1 or more."""

from collections.abc import Iterator
from functools import partial

from ..target import Row
from . import add

quantized = partial(add.quantized, -1, most_bits_gained=30)


def rows() -> Iterator[Row]:
    for row in add.rows(sign=-1):
        yield row._replace(build=quantized) if row.source.is_quantized else row
