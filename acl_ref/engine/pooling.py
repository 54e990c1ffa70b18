"""Pooling, up to the maximum or sum of each window. Images are indexed as NHWC."""

from functools import partial

import numpy as np

from ..checks import FLOAT32, INT32, INT64, Array, Dtype
from ..formats import Quant
from ..geometry import Shape, Window, as_nhwc, from_layout, in_layout
from ..hooks import hookable
from ..kernel import Kernel, MaxPoolKernel, unchanged
from . import blocks, large_windows
from .blocks import Block
from .job import Job, Operands, on_image
from .ordered_pooling import OrderedSumKernel, ordered_sums
from .window_reduction import reduce_windows
from .windows import padding_value, region, region_pixels
from .workspace import DIRECT, Recordable, Workspace

_LARGE_WINDOW = 128  # taps along one axis, from which a region with its padding would be wasteful
_BLOCK_SIDE = 512  # outputs, for a large window. A square block reads the least for its size.


def pool(
    kernel: Kernel, x: Array, dtype: Dtype, quant: Quant | None, layout: str, window: Window, kind: str, padded: bool
) -> Job:
    """The job of a "max", "avg" or "l2" pooling. An average counts the padding if `padded`.

    It loads (pooled, cells): each window's maximum or sum, and how many positions the window counts.
    """
    rows, columns = window
    tap_count = rows.size * columns.size
    combine: np.ufunc
    if kind == "max":
        combine = kernel.larger if isinstance(kernel, MaxPoolKernel) else np.maximum
        fill, wide = never_largest(quant), FLOAT32 if quant is None else dtype
    else:
        combine, fill, wide = np.add, padding_value(quant) if padded else 0, _sum_type(quant, tap_count)
    term = partial(np.square, dtype=FLOAT32) if kind == "l2" else unchanged
    is_global = rows.outputs == 1 == columns.outputs
    is_large = tap_count > blocks.MAX_GATHERED or (max(rows.size, columns.size) >= _LARGE_WINDOW and not is_global)

    def operands(work: Workspace, pooled: Array, block: Block, filled_cells: int | Array) -> Operands:
        """`filled_cells` is how many positions of each window went into `pooled`, as pixels or as `fill`."""
        if kind == "max":
            return pooled, 1
        cells = window_cells(window, block, not padded)
        # A window may count padding that was not filled in. With ceil_mode, it may also reach beyond the padding.
        if fill and np.any(missing := cells - filled_cells):
            work.do(np.add, pooled, np.asarray(missing, wide) * wide.type(fill), total := work.empty_like(pooled, wide))
            pooled = total
        return window_sums(pooled), cells

    def load(work: Workspace, block: Block, x: Array) -> Operands:
        pixels, local = region(as_nhwc(x, layout)[..., block[3]], window, block, fill, work)
        if term is not unchanged:
            work.do(term, pixels, squares := work.empty_like(pixels, FLOAT32))
            pixels = squares
        return operands(work, reduce_windows(work, combine, pixels, local, wide), block, tap_count)

    def load_large(block: Block, x: Array) -> Operands:
        image, neutral = as_nhwc(x, layout)[..., block[3]], fill if kind == "max" else 0
        pixels, local = large_windows.shortened_region(combine, term, image, window, block, neutral, wide)
        pooled = reduce_windows(DIRECT, combine, pixels, local, wide)
        return operands(DIRECT, pooled, block, _counted_cells(window, block, exclude_padding=True) if fill else 0)

    images, _, _, depth = from_layout(x.shape, layout)
    grid = (images, rows.outputs, columns.outputs, depth)
    if isinstance(kernel, OrderedSumKernel):
        load_in_order = partial(_load_in_order, kernel, window, layout, padding_value(quant), padded)
        return on_image(kernel, load_in_order, x, grid, dtype, layout, _block_shape(grid, window, layout, False))
    block = _block_shape(grid, window, layout, is_large)
    job = on_image(kernel, load_large if is_large else Recordable(load), x, grid, dtype, layout, block)
    if kind != "avg" or quant is None or (layout == "NCHW" and not is_global):  # look-ups are slow across planes
        return job
    sums = range(quant.data_type.min * tap_count, quant.data_type.max * tap_count + 1)
    return job._replace(loaded_ranges=(sums, range(_fewest_cells(window, padded), tap_count + 1)))


def _load_in_order(
    kernel: OrderedSumKernel, window: Window, layout: str, zero_point: int, padded: bool, block: Block, x: Array
) -> Operands:
    """Load (total, cells) for an average whose terms are floats that are added one by one."""
    pixels, local = region(as_nhwc(x, layout)[..., block[3]], window, block, zero_point)
    return window_sums(ordered_sums(kernel.term(pixels), local)), window_cells(window, block, not padded)


def _sum_type(quant: Quant | None, cells: int) -> Dtype:
    """The narrowest type that holds the sum of so many values."""
    if quant is None:
        return FLOAT32
    largest = cells << 8 * quant.data_type.dtype.itemsize
    return np.dtype(np.int16) if largest <= 2**15 else INT32 if largest <= 2**31 else INT64


def _block_shape(grid: Shape, window: Window, layout: str, is_large: bool) -> Shape:
    """The NHWC shape of a block whose region is small enough to hold."""
    images, height, width, depth = grid
    pixels_for = partial(large_windows.region_pixels if is_large else region_pixels, window)
    # Under a large window a block takes few channels, so that it has room for neighbouring windows, which overlap.
    neighbours = (1, min(height, window[0].size), min(width, window[1].size))
    channels = blocks.even_part(depth, max(blocks.MAX_GATHERED // max(pixels_for(neighbours), 1), 1))
    if is_large:
        width = blocks.even_part(width, max(_BLOCK_SIDE, _BLOCK_SIDE**2 // max(height, 1)))

    def gathered(block: Shape) -> int:
        return pixels_for(nhwc := from_layout(block, layout)) * nhwc[3]

    largest = in_layout((images, height, width, channels), layout)
    return from_layout(blocks.extents_within(largest, gathered, halved=False), layout)


def _fewest_cells(window: Window, padded: bool) -> int:
    """The least number of positions that any window counts. Those at the ends of an axis count the fewest."""
    down, across = (
        min(axis.size, *(int(np.min(axis.cells(slice(i, i + 1), not padded))) for i in (0, axis.outputs - 1)))
        for axis in window
    )
    return max(down * across, 1)


def _counted_cells(window: Window, block: Block, exclude_padding: bool) -> int | Array:
    """How many positions an average counts in each window of a block; one number if all are alike."""
    down, across = window[0].cells(block[1], exclude_padding), window[1].cells(block[2], exclude_padding)
    if isinstance(down, int) and isinstance(across, int):
        return down * across
    return np.reshape(down, (-1, 1, 1)).astype(np.int32) * np.reshape(across, (-1, 1)).astype(np.int32)


@hookable
def window_cells(window: Window, block: Block, exclude_padding: bool) -> int | Array:
    """The divisor of each average in a block: how many positions its window counts. It is an int if all are alike."""
    return _counted_cells(window, block, exclude_padding)


@hookable
def never_largest(quant: Quant | None) -> float:
    """The value that max pooling pads with."""
    return -np.inf if quant is None else quant.data_type.min


@hookable
def window_sums(sums: Array) -> Array:
    """The sums of an average, unchanged. Diagnosis replaces this to model an accumulator that is too narrow."""
    return sums
