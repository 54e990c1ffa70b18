"""The part of an image that a block of output reads, with its padding. Images are indexed as NHWC."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..checks import Array, Dtype
from ..formats import Quant
from ..geometry import Axis, Shape, Window, in_layout
from ..hooks import hookable
from .blocks import Block

_SPARSE = 4  # a stride or dilation that spans this many positions for each one read is gathered, not sliced


@hookable
def padding_value(quant: Quant | None) -> int:
    """Padded and inserted positions stand for real 0, which is the zero point and not raw 0."""
    return 0 if quant is None else quant.offset


def channels_first(x: Array) -> bool:
    return x.shape[3] > 1 and abs(x.strides[3]) > abs(x.strides[2])


def empty_image(shape: Shape, dtype: Dtype, planar: bool) -> Array:
    """An image of NHWC `shape`; with `planar`, NCHW in memory."""
    return np.empty(in_layout(shape, "NCHW"), dtype).transpose(0, 2, 3, 1) if planar else np.empty(shape, dtype)


def region_pixels(window: Window, block: Shape) -> int:
    """How many pixels `region` returns for a block of this shape."""
    rows, columns = window
    down, across, read = rows.span(block[1]), columns.span(block[2]), (block[1] * rows.size, block[2] * columns.size)
    return block[0] * (read[0] * read[1] if down > _SPARSE * read[0] or across > _SPARSE * read[1] else down * across)


@lru_cache(maxsize=1024)
def _placed(axis: Axis, first: int, end: int) -> tuple[Axis, int, slice, slice | None]:
    """For some outputs: their own axis, where they start, the inputs they read, and where padding puts those."""
    start, span = first * axis.stride - axis.before, axis.span(end - first)
    low, high = (min(max(edge, 0), axis.length) for edge in (start, start + span))
    local = Axis(span, axis.size, axis.stride, axis.dilation, 0, 0, end - first)
    return (
        local,
        start,
        slice(low, high),
        None if high - low == span else slice(max(-start, 0), max(-start, 0) + high - low),
    )


def _holding(x: Array, fill: float) -> Dtype:
    """Integers that are read as floats cannot be padded with an infinity."""
    return x.dtype if isinstance(fill, int) else np.result_type(x.dtype, fill)


def region(x: Array, window: Window, block: Block, fill: float) -> tuple[Array, Window]:
    """The pixels under a block's windows, and the window that slides over them without padding."""
    rows, top, source_rows, row_places = _placed(window[0], block[1].start, block[1].stop)
    columns, left, source_columns, column_places = _placed(window[1], block[2].start, block[2].stop)
    if rows.length > _SPARSE * rows.outputs * rows.size or columns.length > _SPARSE * columns.outputs * columns.size:
        return _gathered(x[block[0]], window, (top, left), (rows.outputs, columns.outputs), fill)
    inside = x[block[0], source_rows, source_columns]
    if not (row_places or column_places):
        return inside, (rows, columns)
    padded = empty_image((len(inside), rows.length, columns.length, x.shape[3]), _holding(x, fill), channels_first(x))
    padded.fill(fill)
    padded[:, row_places or slice(None), column_places or slice(None)] = inside
    return padded, (rows, columns)


def _gathered(x: Array, window: Window, starts: Shape, counts: Shape, fill: float) -> tuple[Array, Window]:
    """Only the positions that are read, window after window."""
    picks, local = [], []
    for axis, start, outputs in zip(window, starts, counts, strict=True):
        picks.append((start + np.arange(outputs)[:, None] * axis.stride + np.arange(axis.size) * axis.dilation).ravel())
        local.append(Axis(outputs * axis.size, axis.size, axis.size, 1, 0, 0, outputs))
    rows, columns = (pick.clip(0, axis.length - 1) for pick, axis in zip(picks, window, strict=True))
    pixels = x[:, rows[:, None], columns].astype(_holding(x, fill), copy=False)
    pixels[:, rows != picks[0]] = fill
    pixels[:, :, columns != picks[1]] = fill
    return pixels, (local[0], local[1])


def _strided(pixels: Array, shape: Shape, strides: Shape) -> Array:
    memory = pixels if pixels.flags.c_contiguous or pixels.ndim != 4 else pixels.transpose(0, 3, 1, 2)
    if memory.flags.c_contiguous and memory.size:
        return np.ndarray(shape, pixels.dtype, memory, 0, strides)  # five times quicker to set up
    return as_strided(pixels, shape, strides)


def taps(pixels: Array, dimension: int, axis: Axis) -> Array:
    """A view in which `dimension` has become two: the output position, then the tap of its window."""
    shape, strides = list(pixels.shape), list(pixels.strides)
    shape[dimension : dimension + 1] = axis.outputs, axis.size
    strides[dimension : dimension + 1] = strides[dimension] * axis.stride, strides[dimension] * axis.dilation
    return _strided(pixels, tuple(shape), tuple(strides))


def windows(pixels: Array, window: Window) -> Array:
    """A view indexed by (image, output row, output column, tap row, tap column, channel)."""
    (rows, columns), (image, down, across, channel) = window, pixels.strides
    shape = (len(pixels), rows.outputs, columns.outputs, rows.size, columns.size, pixels.shape[3])
    pitches = (down * rows.stride, across * columns.stride, down * rows.dilation, across * columns.dilation)
    return _strided(pixels, shape, (image, *pitches, channel))
