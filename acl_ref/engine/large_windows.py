"""The pixels under a block of pooling windows that are much larger than the block. Images are indexed as NHWC.

Along each axis, all such windows share a long stretch in the middle. Combining that stretch into one position first
leaves a region of at most twice the block's own length, whatever the size of the window.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Axis, Shape, Window
from . import blocks
from .blocks import Block


class _Piece(NamedTuple):
    """Along one axis, some pixels of the image and where they go in the shortened region."""

    inputs: slice
    first_place: int
    is_shared: bool  # every window has all of them, so they go into one place


def _shortened(axis: Axis, outputs: int) -> Axis:
    """The window that slides over the shortened region of so many outputs. It is no larger than the real one."""
    size = min(axis.size, (outputs - 1) * axis.stride + 1)
    return Axis((outputs - 1) * axis.stride + size, size, axis.stride, 1, 0, 0, outputs)


def region_pixels(window: Window, block: Shape) -> int:
    """How many pixels `shortened_region` returns for a block of this shape."""
    return block[0] * _shortened(window[0], block[1]).length * _shortened(window[1], block[2]).length


def _pieces(axis: Axis, outputs: slice) -> list[_Piece]:
    """The pixels before the shared stretch, in it and after it, less any padding."""
    local = _shortened(axis, outputs.stop - outputs.start)
    start = outputs.start * axis.stride - axis.before
    end = start + axis.span(local.outputs)
    stretches = [(start, end, 0, False)]
    if local.size < axis.size:
        unshared = local.size - 1  # positions at either end
        stretches = [
            (start, start + unshared, 0, False),
            (start + unshared, end - unshared, unshared, True),
            (end - unshared, end, unshared + 1, False),
        ]
    pieces = []
    for first, stop, place, is_shared in stretches:
        inputs = slice(max(first, 0), min(stop, axis.length))
        if inputs.start < inputs.stop:
            pieces.append(_Piece(inputs, place if is_shared else place + inputs.start - first, is_shared))
    return pieces


def shortened_region(
    combine: np.ufunc, term: Callable[[Array], Array], x: Array, window: Window, block: Block, fill: float, dtype: Dtype
) -> tuple[Array, Window]:
    """A small region, and a window whose results over it are those of the block's real windows.

    `combine` joins two values, and `term` gives what it takes of each pixel. Padding holds `fill`, which must make no
    difference to a result: 0 for a sum, and the lowest value for a maximum.
    """
    images, (_, height, width, _) = x[block[0]], blocks.shape_of(block)
    rows, columns = _shortened(window[0], height), _shortened(window[1], width)
    region = np.full((len(images), rows.length, columns.length, x.shape[3]), fill, dtype)
    for down, across in product(_pieces(window[0], block[1]), _pieces(window[1], block[2])):
        pixels = images[:, down.inputs, across.inputs]
        shared = tuple(dimension for dimension, piece in ((1, down), (2, across)) if piece.is_shared)
        # The terms may be a copy, so take a limited number of pixels at a time.
        at_a_time = max(blocks.MAX_GATHERED // (len(images) * x.shape[3]), 1)
        for some_rows, some_columns in blocks.cut(pixels.shape[1:3], blocks.extents(pixels.shape[1:3], at_a_time)):
            places = region[:, _places(down, some_rows), _places(across, some_columns)]
            values = combine.reduce(term(pixels[:, some_rows, some_columns]), shared, dtype, keepdims=True)
            combine(places, values, out=places)
    return region, (rows, columns)


def _places(piece: _Piece, some: slice) -> slice:
    """Where some of a piece's pixels go in the shortened region."""
    first, end = (0, 1) if piece.is_shared else (some.start, some.stop)
    return slice(piece.first_place + first, piece.first_place + end)
