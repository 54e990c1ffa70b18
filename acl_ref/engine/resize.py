"""Resizing, up to the pixels and fractions that its kernel takes. Blocks are indexed as NHWC, whatever the layout."""

import math
from functools import partial

import numpy as np

from ..checks import Array, Dtype
from ..geometry import TO_NHWC, Shape, from_layout, in_layout
from ..kernel import unchanged
from ..sampling import ResizeKernel, Stretch
from .blending import blending_store
from .blocks import Block, extents
from .job import Job, Operands, on_image
from .resize_strips import along_rows, strips_under, taps_of
from .workers import current_tuning
from .workspace import Recordable, Workspace

# The size of a block, as a multiple of the usual. A kernel's blend holds many temporaries, and a copy none.
_BLEND_BLOCKS, _COPY_BLOCKS = 0.25, 4
_WORTH_A_SHORTCUT = 1 << 14  # outputs


def resize(kernel: ResizeKernel, x: Array, dtype: Dtype, axes: tuple[Stretch, Stretch], layout: str) -> Job:
    """The job that resizes `x` along its rows and its columns, as the two `axes` say."""

    def load(work: Workspace, block: Block, x: Array) -> Operands:
        rows, columns = taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2])
        strips = strips_under(work, x, block, rows, columns, layout)
        corners = [strips.at_rows(work, strip, ys) for ys in strips.rows for strip in strips.by_column_tap]
        pixels = [work.converted(corner, dtype) for corner in corners]
        if rows.fraction is None or columns.fraction is None:
            return tuple(pixels)
        return *pixels, rows.fraction[:, None, None], along_rows(columns.fraction, block, layout)

    def with_quick_blend(job: Job) -> Job:
        store = blending_store(kernel, dtype, axes, layout, job.grid[3])
        return job._replace(store=store, block=_block_shape(grid, layout, 1)) if store else job

    images, _, _, channels = from_layout(x.shape, layout)
    grid = (images, axes[0].outputs, axes[1].outputs, channels)
    job = on_image(kernel, Recordable(load), x, grid, dtype, layout, _block_shape(grid, layout, _BLEND_BLOCKS))
    if kernel.body is unchanged:
        store = partial(_copy_nearest, kernel, axes, layout)
        return job._replace(store=store, block=_block_shape(grid, layout, _COPY_BLOCKS), threaded=False)
    return job._replace(quicker=with_quick_blend) if math.prod(grid) >= _WORTH_A_SHORTCUT else job


def _block_shape(grid: Shape, layout: str, times: float) -> Shape:
    """The NHWC shape of a block that has so many times the usual number of elements."""
    return from_layout(extents(in_layout(grid, layout), math.ceil(current_tuning().block * times)), layout)


def _copy_nearest(
    kernel: ResizeKernel,
    axes: tuple[Stretch, Stretch],
    layout: str,
    work: Workspace,
    block: Block,
    out: Array,
    x: Array,
) -> None:
    """Store the nearest pixels as they are."""
    rows, columns = taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2])
    strips = strips_under(work, x, block, rows, columns, layout)
    strip, in_memory = work.converted(strips.by_column_tap[0], out.dtype), out.transpose(np.argsort(TO_NHWC[layout]))
    work.do(strip.take, strips.rows[0], TO_NHWC[layout][1], in_memory, "clip")
