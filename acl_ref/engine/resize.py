"""Gathering the pixels that a resize reads."""

import numpy as np

from ..checks import INT32, Array, Dtype
from ..geometry import TO_NHWC, as_nhwc, from_layout, in_layout
from ..sampling import ResizeKernel, Stretch, Taps
from .blocks import MAX_GATHERED, Block, extents, shape_of
from .job import Job, Operands, on_image
from .workers import current_tuning

_FEW_CHANNELS = 64  # NumPy broadcasts a pixel's weight over fewer more slowly than it multiplies whole rows


def taps_of(kernel: ResizeKernel, axis: Stretch, outputs: slice) -> Taps:
    indices, fraction = kernel.taps(axis, np.arange(outputs.start, outputs.stop, dtype=INT32))
    return Taps(tuple([np.minimum(np.maximum(pixels, 0), axis.length - 1) for pixels in indices]), fraction)


def _gathered(images: Array, rows: Taps, columns: Taps, layout: str) -> list[Array]:
    """images[:, row taps, column taps] for each pair of taps. Both are in the order of `layout`."""
    _, row_axis, column_axis, _ = TO_NHWC[layout]

    def at(ys: slice | Array, xs: slice | Array) -> Array:
        return images[:, ys, xs] if layout == "NHWC" else images[:, :, ys, xs]

    (top, bottom), (left, right) = ((taps.indices[0][0], taps.indices[-1][-1]) for taps in (rows, columns))
    region = at(slice(top, bottom + 1), slice(left, right + 1))
    if region.size > MAX_GATHERED:  # a strong reduction, which reads little of what lies between its taps
        return [at(ys[:, None], xs) for ys in rows.indices for xs in columns.indices]
    # Columns go pixel by pixel, so they are taken while the rows are still few.
    strips = [region.take(xs - left, column_axis) for xs in columns.indices]
    return [strip.take(ys - top, row_axis) for ys in rows.indices for strip in strips]


def resize(kernel: ResizeKernel, x: Array, dtype: Dtype, axes: tuple[Stretch, Stretch], layout: str) -> Job:
    def load(block: Block, x: Array) -> Operands:
        rows, columns = taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2])
        images = x[block[0], :, :, block[3]] if layout == "NHWC" else x[block[0], block[3]]
        gathered = _gathered(images, rows, columns, layout)
        pixels = [as_nhwc(corner.astype(dtype, copy=False), layout) for corner in gathered]
        if rows.fraction is None or columns.fraction is None:
            return tuple(pixels)
        dy, dx, channels = rows.fraction[:, None, None], columns.fraction[:, None], shape_of(block)[3]
        if layout == "NHWC" and channels < _FEW_CHANNELS:
            dx = dx.repeat(channels, 1)
        return *pixels, dy, dx

    images, _, _, channels = from_layout(x.shape, layout)
    grid = (images, axes[0].outputs, axes[1].outputs, channels)
    block = from_layout(extents(in_layout(grid, layout), current_tuning().block), layout)
    return on_image(kernel, load, x, grid, dtype, layout, block)
