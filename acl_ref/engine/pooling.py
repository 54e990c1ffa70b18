"""The maximum or sum of every pooling window, as one pass down the rows and one along them."""

from functools import reduce

import numpy as np

from ..checks import FLOAT32, INT32, INT64, Array, Dtype
from ..formats import Quant
from ..geometry import Axis, Shape, Window, as_nhwc, from_layout, in_layout
from ..hooks import hookable
from ..kernel import Kernel, MaxPoolKernel
from . import blocks
from .blocks import Block
from .job import Job, Operands, on_image
from .windows import channels_first, empty_image, padding_value, region, region_pixels, taps

_FEW_TAPS = 16


def _combined(combine: np.ufunc, operands: list[Array], out: Array | None) -> Array:
    result: Array = combine(operands[0], operands[1], out=out)
    for operand in operands[2:]:
        combine(result, operand, out=result)
    return result


def _slide(combine: np.ufunc, pixels: Array, dimension: int, axis: Axis, dtype: Dtype) -> Array:
    """Reduce each window along one dimension."""
    if axis.size > _FEW_TAPS or axis.size == 1 or axis.outputs == 1:
        reduced: Array = combine.reduce(taps(pixels, dimension, axis), dimension + 1, dtype)
        return reduced
    pixels = pixels.astype(dtype, copy=False)
    leading = (slice(None),) * dimension
    last = (axis.outputs - 1) * axis.stride + 1
    return _combined(combine, [pixels[(*leading, slice(t, t + last, axis.stride))] for t in range(axis.size)], None)


def _slide_flat(combine: np.ufunc, pixels: Array, dimensions: Shape, window: Window, dtype: Dtype) -> Array:
    """Reduce at every position of the flattened image, and then pick the windows' corners.

    That computes more values than `_slide`, but NumPy is far faster on one long run than on many short ones.
    """
    planar = channels_first(pixels)
    memory = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2) if planar else pixels, dtype)
    flat, picks = memory.reshape(-1), [slice(None)] * 4
    image = empty_image(pixels.shape, dtype, planar)
    for dimension in dimensions:
        axis = window[dimension - 1]
        pitch = memory.strides[dimension + planar] // memory.itemsize
        length = flat.size - (axis.size - 1) * pitch
        out = image.ravel("K")[:length] if dimension == dimensions[-1] else None
        flat = _combined(combine, [flat[t * pitch : t * pitch + length] for t in range(axis.size)], out)
        picks[dimension] = slice(0, axis.outputs * axis.stride, axis.stride)
    return image[tuple(picks)]


def _reduce_whole(combine: np.ufunc, pixels: Array, dtype: Dtype) -> Array:
    """Global pooling. NumPy is quick only along long runs, so many channels are put innermost."""
    images, height, width, channels = pixels.shape
    if channels >= height * width and combine is np.add and dtype.kind == "i":
        reduced: Array = np.einsum("nhwc->nc", pixels.astype(dtype))  # which is quick in either layout
    elif channels >= height * width:
        reduced = combine.reduce(pixels.astype(dtype, "C").reshape(images, -1, channels), 1, dtype)
    else:
        reduced = combine.reduce(combine.reduce(pixels, 1, dtype), 1, dtype)
    return reduced[:, None, None]


def _suits_flat(pixels: Array, dimension: int, axis: Axis) -> bool:
    run = abs(pixels.strides[dimension]) * (axis.outputs if axis.stride == 1 else 1)
    return 1 < axis.size <= _FEW_TAPS and axis.stride <= 3 and axis.outputs > 1 and run < 256


def reduce_windows(combine: np.ufunc, pixels: Array, window: Window, dtype: Dtype) -> Array:
    if window[0].outputs == 1 == window[1].outputs:
        return _reduce_whole(combine, pixels, dtype)
    flat_rows, flat_columns = _suits_flat(pixels, 1, window[0]), _suits_flat(pixels, 2, window[1])
    if flat_rows and flat_columns:
        return _slide_flat(combine, pixels, (1, 2), window, dtype)
    pixels = _slide(combine, pixels, 1, window[0], dtype)
    if flat_columns:
        return _slide_flat(combine, pixels, (2,), window, dtype)
    return _slide(combine, pixels, 2, window[1], dtype)


def _parts(window: Window) -> list[Window]:
    """The window itself, or pieces of one that is too large to hold at once."""
    rows, columns = window
    if rows.size * columns.size <= blocks.MAX_GATHERED:
        return [window]
    size = (rows.size, columns.size)
    return [
        (
            rows._replace(size=down.stop - down.start, before=rows.before - down.start),
            columns._replace(size=across.stop - across.start, before=columns.before - across.start),
        )
        for down, across in blocks.cut(size, blocks.extents(size, blocks.MAX_GATHERED))
    ]


def _sum_type(quant: Quant | None, cells: int) -> Dtype:
    """The narrowest type that holds the sum of so many values."""
    if quant is None:
        return FLOAT32
    largest = cells << 8 * quant.data_type.dtype.itemsize
    return np.dtype(np.int16) if largest <= 2**15 else INT32 if largest <= 2**31 else INT64


def pool(
    kernel: Kernel, x: Array, dtype: Dtype, quant: Quant | None, layout: str, window: Window, kind: str, padded: bool
) -> Job:
    """Loads (pooled, cells): each window's maximum or sum, and how many positions it counts, `padded` ones or not."""
    rows, columns = window
    combine: np.ufunc
    if kind == "max":
        combine = kernel.larger if isinstance(kernel, MaxPoolKernel) else np.maximum
        fill, wide = never_largest(quant), FLOAT32 if quant is None else dtype
    else:
        combine, fill, wide = np.add, padding_value(quant) if padded else 0, _sum_type(quant, rows.size * columns.size)

    def pooled_over(part: Window, block: Block, image: Array) -> Array:
        pixels, local = region(image[..., block[3]], part, block, fill)
        return reduce_windows(combine, np.square(pixels, dtype=FLOAT32) if kind == "l2" else pixels, local, wide)

    def load(block: Block, x: Array) -> Operands:
        pooled = reduce(combine, [pooled_over(part, block, as_nhwc(x, layout)) for part in _parts(window)])
        if kind == "max":
            return pooled, 1
        cells = window_cells(window, block, not padded)
        if fill:
            # ceil_mode can reach past the padding. Those positions were filled too, but do not count.
            overhang = rows.size * columns.size - cells
            pooled = pooled if isinstance(overhang, int) else pooled - (overhang * fill).astype(wide)
        return window_sums(pooled), cells

    images, _, _, depth = from_layout(x.shape, layout)
    grid = (images, rows.outputs, columns.outputs, depth)
    # Under a large window a block takes few channels, so that it has room for neighbouring windows, which overlap.
    channels = blocks.even_part(depth, max(blocks.MAX_GATHERED // (4 * rows.size * columns.size), 1))

    def gathered(block: Shape) -> int:
        return region_pixels(window, nhwc := from_layout(block, layout)) * nhwc[3]

    block = blocks.extents_within(in_layout((*grid[:3], channels), layout), gathered, False)
    job = on_image(kernel, load, x, grid, dtype, layout, from_layout(block, layout))
    if kind != "avg" or quant is None or layout == "NCHW":  # look-ups are slow across planes
        return job
    most_cells, data_type = rows.size * columns.size, quant.data_type
    sums = range(data_type.min * most_cells, data_type.max * most_cells + 1)
    return job._replace(loaded_ranges=(sums, range(1, most_cells + 1)))


@hookable
def never_largest(quant: Quant | None) -> float:
    """What max pooling pads with."""
    return -np.inf if quant is None else quant.data_type.min


@hookable
def window_sums(sums: Array) -> Array:
    """A place for a mistake to change an average's sums."""
    return sums


@hookable
def window_cells(window: Window, block: Block, exclude_padding: bool) -> int | Array:
    """The divisor of each average in a block; an int if all are alike."""
    down, across = window[0].cells(block[1], exclude_padding), window[1].cells(block[2], exclude_padding)
    if isinstance(down, int) and isinstance(across, int):
        return down * across
    return np.reshape(down, (-1, 1, 1)).astype(np.int32) * np.reshape(across, (-1, 1)).astype(np.int32)
