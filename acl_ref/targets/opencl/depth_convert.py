"""Conversion between types. A work item computes what Neon's leftover loop does."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...kernel import Kernel
from ...parameters.conversions import Conversion
from ..common.verified import on_opencl
from ..neon import depth_convert as neon
from ..target import Entry


def cast(entry: Entry, p: Conversion) -> Kernel:
    """The OpenCL kernel for a Neon `entry`'s types, which is that kernel's leftover loop for every element."""
    direction = "up" if entry.source.dtype.itemsize < entry.out.dtype.itemsize else "down"
    return replace(entry.build(p).all_scalar(), source=f"cast.cl: cast_{direction}")


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `depth_convert`: a kernel for each pair of data types that the target has."""
    for entry in neon.entries():
        if entry.source.is_quantized or entry.out.is_quantized:
            yield entry
        else:
            yield Entry(entry.source, entry.out, partial(cast, entry), on_opencl(entry.verified))
