"""The part of an image that a block of output reads, with its padding. Images are indexed as NHWC.

A *tap* is one position within a window.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..checks import Array, Dtype
from ..formats import Quant
from ..geometry import Axis, Shape, Window, in_layout
from ..hooks import hookable
from .blocks import Block
from .workspace import DIRECT, Workspace

_SPARSE = 4  # if a stride or dilation spans this many positions for each one that is read, only those are gathered


@hookable
def padding_value(quant: Quant | None) -> int:
    """The value of padded and inserted positions. They stand for real 0, which is the zero point and not raw 0."""
    return 0 if quant is None else quant.offset


def channels_first(x: Array) -> bool:
    """Whether an image that is indexed as NHWC lies in memory as NCHW."""
    return x.shape[3] > 1 and abs(x.strides[3]) > abs(x.strides[2])


def empty_image(work: Workspace, shape: Shape, dtype: Dtype, planar: bool) -> Array:
    """An image of the NHWC `shape`. If `planar`, it lies in memory as NCHW."""
    return work.empty(in_layout(shape, "NCHW"), dtype).transpose(0, 2, 3, 1) if planar else work.empty(shape, dtype)


def region_pixels(window: Window, block: Shape) -> int:
    """Count the input pixels that `region` gathers for a block of outputs of this shape, over all its images.

    They are normally the whole rectangle under the windows, padding included. If a stride or a dilation skips most of
    that rectangle, they are only the positions that each window reads.
    """
    rows, columns = window
    down, across, read = rows.span(block[1]), columns.span(block[2]), (block[1] * rows.size, block[2] * columns.size)
    return block[0] * (read[0] * read[1] if down > _SPARSE * read[0] or across > _SPARSE * read[1] else down * across)


class _Stretch(NamedTuple):
    """Along one axis, the positions that the windows of a block cover."""

    local: Axis  # the window as it slides over just those positions, which need no more padding
    start: int  # the first of them, which is negative if it is padding
    inputs: slice  # those of them that are in the image
    places: slice  # where these inputs lie among all the positions


@lru_cache(maxsize=1024)
def _stretch(axis: Axis, first_output: int, end_output: int) -> _Stretch:
    """The part of an axis that the windows of some neighbouring outputs cover, and where the real input lies in it."""
    outputs = end_output - first_output
    start, span = first_output * axis.stride - axis.before, axis.span(outputs)
    low, high = (min(max(edge, 0), axis.length) for edge in (start, start + span))
    local, first_place = Axis(span, axis.size, axis.stride, axis.dilation, 0, 0, outputs), max(-start, 0)
    return _Stretch(local, start, slice(low, high), slice(first_place, first_place + high - low))


def type_with_padding(x: Array, fill: float) -> Dtype:
    """The type that holds both an image and its padding. Integers that are read as floats cannot hold an infinity."""
    return x.dtype if isinstance(fill, int) else np.result_type(x.dtype, fill)


def region(x: Array, window: Window, block: Block, fill: float, work: Workspace = DIRECT) -> tuple[Array, Window]:
    """The pixels under a block's windows, padded with `fill`, and the window that slides over just those pixels."""
    down, across = (
        _stretch(window[0], block[1].start, block[1].stop),
        _stretch(window[1], block[2].start, block[2].stop),
    )
    rows, columns, images = down.local, across.local, x[block[0]]
    if rows.length > _SPARSE * rows.outputs * rows.size or columns.length > _SPARSE * columns.outputs * columns.size:
        return _sparse_region(work, images, window, (down, across), fill)
    inside = images[:, down.inputs, across.inputs]
    shape = (len(images), rows.length, columns.length, x.shape[3])
    if inside.shape == shape:
        return inside, (rows, columns)
    padded = empty_image(work, shape, type_with_padding(x, fill), channels_first(x))
    if fill == 0:  # filling bytes is quicker
        work.do(padded.ravel("K").view(np.uint8).fill, 0)
    else:
        work.do(padded.fill, fill)
    work.do(padded[:, down.places, across.places].__setitem__, ..., inside)
    return padded, (rows, columns)


def _sparse_region(
    work: Workspace, x: Array, window: Window, stretches: tuple[_Stretch, _Stretch], fill: float
) -> tuple[Array, Window]:
    """Only the positions that are read, one window after another, and the window that steps over them."""
    wanted, local = [], []
    for axis, stretch in zip(window, stretches, strict=True):
        outputs = stretch.local.outputs
        window_starts = stretch.start + np.arange(outputs)[:, None] * axis.stride
        wanted.append((window_starts + np.arange(axis.size) * axis.dilation).ravel())
        local.append(Axis(outputs * axis.size, axis.size, axis.size, 1, 0, 0, outputs))
    rows, columns = (positions.clip(0, axis.length - 1) for positions, axis in zip(wanted, window, strict=True))
    dtype = type_with_padding(x, fill)

    def gather() -> Array:
        pixels = x[:, rows[:, None], columns].astype(dtype, copy=False)
        pixels[:, rows != wanted[0]] = fill
        pixels[:, :, columns != wanted[1]] = fill
        return np.ascontiguousarray(pixels)

    return work.computed((len(x), rows.size, columns.size, x.shape[3]), dtype, gather), (local[0], local[1])


def _strided(pixels: Array, shape: Shape, strides: Shape) -> Array:
    """A view of the pixels with any shape and strides."""
    memory = pixels if pixels.flags.c_contiguous or pixels.ndim != 4 else pixels.transpose(0, 3, 1, 2)
    if memory.flags.c_contiguous and memory.size:
        return np.ndarray(shape, pixels.dtype, memory, 0, strides)  # five times quicker to set up
    return as_strided(pixels, shape, strides)


def taps(pixels: Array, dimension: int, axis: Axis) -> Array:
    """A view in which `dimension` has become two: the output position, and then the tap of its window."""
    shape, strides = list(pixels.shape), list(pixels.strides)
    shape[dimension : dimension + 1] = axis.outputs, axis.size
    strides[dimension : dimension + 1] = strides[dimension] * axis.stride, strides[dimension] * axis.dilation
    return _strided(pixels, tuple(shape), tuple(strides))


def windows(pixels: Array, window: Window) -> Array:
    """A view that is indexed by (image, output row, output column, tap row, tap column, channel)."""
    (rows, columns), (image, down, across, channel) = window, pixels.strides
    shape = (len(pixels), rows.outputs, columns.outputs, rows.size, columns.size, pixels.shape[3])
    pitches = (down * rows.stride, across * columns.stride, down * rows.dilation, across * columns.dilation)
    return _strided(pixels, shape, (image, *pitches, channel))
