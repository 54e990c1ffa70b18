"""The part of an image that a block of output reads, with its padding. Images are indexed as NHWC."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..blocks import Block
from ..checks import Array, Dtype
from ..formats import Quant
from ..geometry import TO_NHWC, Axis, Shape, Window, in_layout
from ..lanes import Job, Kernel
from ..steps import step


@step
def padding_value(quant: Quant | None) -> int:
    """Padded and inserted positions stand for real 0, which is the zero point and not raw 0."""
    return 0 if quant is None else quant.offset


def image_job(
    kernel: Kernel, load: Any, grid: Shape, dtype: Dtype, layout: str, block: Shape | None, threaded: bool = True
) -> Job:
    return Job(kernel, load, in_layout(grid, layout), dtype, grid, TO_NHWC[layout], block, threaded)


def channels_first(x: Array) -> bool:
    return x.shape[3] > 1 and abs(x.strides[3]) > abs(x.strides[2])


def empty_image(shape: Shape, dtype: Any, planar: bool) -> Array:
    """An image of NHWC `shape`; with `planar`, NCHW in memory."""
    return np.empty(in_layout(shape, "NCHW"), dtype).transpose(0, 2, 3, 1) if planar else np.empty(shape, dtype)


def _is_sparse(axis: Axis, outputs: int) -> bool:
    """Whether a large stride or dilation skips most positions between the first and the last."""
    return axis.span(outputs) > 4 * outputs * axis.size


def region_pixels(window: Window, block: Shape) -> int:
    """An upper bound on the pixels that `region` returns for a block of this shape."""
    rows, columns = window
    if _is_sparse(rows, block[1]) or _is_sparse(columns, block[2]):
        return block[0] * block[1] * rows.size * block[2] * columns.size
    return block[0] * rows.span(block[1]) * columns.span(block[2])


def region(x: Array, window: Window, block: Block, fill: Any) -> tuple[Array, Window]:
    """The pixels under a block's windows, and the window that slides over them without padding."""
    x = x[block[0]]
    (rows, columns), height, width = window, block[1].stop - block[1].start, block[2].stop - block[2].start
    top, left = block[1].start * rows.stride - rows.before, block[2].start * columns.stride - columns.before
    if _is_sparse(rows, height) or _is_sparse(columns, width):
        return _gathered(x, window, (top, left), (height, width), fill)
    down, across = rows.span(height), columns.span(width)
    local = (
        Axis(down, rows.size, rows.stride, rows.dilation, 0, 0, height),
        Axis(across, columns.size, columns.stride, columns.dilation, 0, 0, width),
    )
    inside = x[:, max(top, 0) : max(top + down, 0), max(left, 0) : max(left + across, 0)]
    if inside.shape[1:3] == (down, across):
        return inside, local
    padded = empty_image((len(x), down, across, x.shape[3]), x.dtype, channels_first(x))
    padded.fill(fill)
    top, left = max(-top, 0), max(-left, 0)
    padded[:, top : top + inside.shape[1], left : left + inside.shape[2]] = inside
    return padded, local


def _gathered(x: Array, window: Window, starts: Shape, counts: Shape, fill: Any) -> tuple[Array, Window]:
    """Only the positions that are read, window after window."""
    picks, local = [], []
    for axis, start, outputs in zip(window, starts, counts, strict=True):
        picks.append((start + np.arange(outputs)[:, None] * axis.stride + np.arange(axis.size) * axis.dilation).ravel())
        local.append(Axis(outputs * axis.size, axis.size, axis.size, 1, 0, 0, outputs))
    rows, columns = (pick.clip(0, axis.length - 1) for pick, axis in zip(picks, window, strict=True))
    pixels = x[:, rows[:, None], columns]
    pixels[:, rows != picks[0]] = fill
    pixels[:, :, columns != picks[1]] = fill
    return pixels, (local[0], local[1])


def _strided(pixels: Array, shape: Shape, strides: Shape) -> Array:
    if pixels.flags.c_contiguous and pixels.size:
        return np.ndarray(shape, pixels.dtype, pixels, 0, strides)  # five times quicker to set up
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


def scatter(quant: Quant | None) -> Kernel:
    fill = padding_value(quant)

    def copy(pixels: Array, places: Block, out: Array) -> Array:
        out[...] = fill
        out[places] = pixels
        return out

    return Kernel("upsample", copy, lanes=1, stores=True)


def upsample(kernel: Kernel, x: Array, dtype: Dtype, window: Window, layout: str) -> Job:
    def load(block: Block) -> tuple[Any, ...]:
        sources, places = [], []
        for axis, piece in zip(window, block[1:3], strict=True):
            first = max(-(-(piece.start + axis.before) // axis.stride), 0)
            end = max(min(-(-(piece.stop + axis.before) // axis.stride), axis.length), first)
            place = first * axis.stride - axis.before - piece.start
            sources.append(slice(first, end))
            places.append(slice(place, place + (end - first) * axis.stride, axis.stride))
        return x[block[0], sources[0], sources[1], block[3]], (slice(None), *places)

    grid = (x.shape[0], window[0].outputs, window[1].outputs, x.shape[3])
    return image_job(kernel, load, grid, dtype, layout, None)
