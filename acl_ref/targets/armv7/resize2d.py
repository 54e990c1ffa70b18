"""Resizing, by Neon's kernels. Nothing is fused, and the NHWC ones truncate in lanes and leftover alike."""

from collections.abc import Iterator, Sequence

from ... import scalar
from ...checks import Array
from ...simd import vcvt
from ..common.exponentials import unfused
from ..common.verified import ARMV7
from ..neon.resize2d import Build, corner_weights, entries_for
from ..target import Entry


def blend(pixels: Sequence[Array], dy: Array, dx: Array) -> Array:
    """The weighted sum of four pixels in scalar code, with every product rounded."""
    weights = corner_weights(dy, dx)
    total = scalar.multiply(pixels[0], weights[0])
    for corner in 1, 2, 3:
        total = scalar.multiply_add(total, pixels[corner], weights[corner])
    return total


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `resize2d`: a kernel for each pair of data types that the target has."""
    return entries_for(Build(unfused, blend, vcvt, scalar.truncate), ARMV7)
