"""Pooling. There are no assembly kernels, and every vector lane truncates. Every loop takes (pooled, cells)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array
from ...formats import BYTE_TYPES
from ...hooks import standing_for
from ...kernel import Kernel
from ...parameters.pooling import Pooling
from ...simd import vcvt, vmovn
from ..common.sequences import Narrow, narrow_to, times_reciprocal
from ..common.verified import ARMV7
from ..neon import pool2d as neon
from ..target import Entry


def quantized(narrow: Narrow, p: Pooling) -> Kernel:
    """The 8-bit kernel that the library picks. Those that AArch64 has too differ only in that lanes truncate."""
    assert p.quants
    if p.layout == "NHWC":
        return neon.nhwc_general(narrow, p, *p.quants, vcvt) if p.requantizes else nhwc_plain(p)
    if p.size in ((2, 2), (3, 3)) and p.window[1].stride < 3:
        return neon.nchw_small(narrow, p, *p.quants, vcvt)
    return neon.nchw_general(p, *p.quants)


@standing_for(neon.average)
def scalar_truncated_average(total: Array, cells: neon.Cells) -> Array:
    """A window's mean in the leftover loop: the sum times a float32 reciprocal, truncated."""
    return scalar.truncate(times_reciprocal(scalar.to_float(total), np.asarray(cells, FLOAT32)))


def nhwc_plain(p: Pooling) -> Kernel:
    """The NHWC kernel for an output with the input's quantization."""

    def body(pooled: Array, cells: neon.Cells) -> Array:
        return vmovn(neon.truncated_average(pooled, cells), p.dtype) if p.kind == "avg" else pooled

    def leftover(pooled: Array, cells: neon.Cells) -> Array:
        return scalar.wrap(scalar_truncated_average(pooled, cells), p.dtype) if p.kind == "avg" else pooled

    return Kernel("NHWC general", "pool2d/neon/quantized.h: poolingMxN_q8_neon_nhwc", body, leftover)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `pool2d`: a kernel for each pair of data types that the target has."""
    yield from neon.entries()
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, narrow_to(data_type)), ARMV7)
