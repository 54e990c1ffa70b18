"""What the targets' resize kernels share."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array
from ...formats import DataType
from ...hooks import hookable, implementation
from ...kernel import Kernel, unchanged
from ...parameters.resize import Resize
from ...sampling import ResizeKernel, Stretch, Taps
from ..target import Entry, Verified
from .exponentials import MultiplyAdd


@hookable
def nearest_taps(axis: Stretch, outputs: Array) -> Taps:
    """The input pixel nearest to each output along an axis. Every runtime finds it alike, in float32."""
    centre = (outputs.astype(FLOAT32) + axis.centre) * axis.ratio
    return Taps((implementation(scalar.round_away)(centre) if axis.align_corners else centre.astype(INT32),))


def copy_nearest(citation: str) -> ResizeKernel:
    """The kernel of a nearest resize, which gives each output a copy of the nearest input pixel."""
    return ResizeKernel("nearest", citation, unchanged, lanes=1, taps=nearest_taps)


def position(multiply_add: MultiplyAdd, axis: Stretch, outputs: Array) -> Array:
    """Where the outputs lie along an axis, in input pixels from the first input's value."""
    return multiply_add(-axis.centre, outputs.astype(FLOAT32) + axis.centre, axis.ratio)


@hookable
def taps_around(position: Array) -> Taps:
    """The pixels before and after each position."""
    before = np.floor(position)
    return Taps((before.astype(INT32), before.astype(INT32) + 1), position - before)


def bilinear_taps(multiply_add: MultiplyAdd, axis: Stretch, outputs: Array) -> Taps:
    """The two input pixels that each output blends along an axis, and the weight of the second."""
    return taps_around(position(multiply_add, axis, outputs))


def resize_entries(
    kind: str, build: Callable[[Resize], Kernel], data_types: Iterable[DataType], verified: Verified
) -> Iterator[Entry]:
    """The entries of one kind of resize, for each of `data_types`."""
    return (Entry(data_type, data_type, build, verified, kind) for data_type in data_types)
