"""Conversion between types. A work item computes what Neon's leftover loop does."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...kernel import Kernel
from ...operators.depth_convert import Conversion
from ..common.verified import on_opencl
from ..neon import depth_convert as neon
from ..target import Row


def cast(row: Row, p: Conversion) -> Kernel:
    direction = "up" if row.source.dtype.itemsize < row.out.dtype.itemsize else "down"
    return replace(row.build(p).all_scalar(), source=f"cast.cl: cast_{direction}")


def rows() -> Iterator[Row]:
    for row in neon.rows():
        if row.source.is_quantized or row.out.is_quantized:
            yield row
        else:
            yield Row(row.source, row.out, partial(cast, row), on_opencl(row.verified))
