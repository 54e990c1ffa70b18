"""Upsampling, which only moves pixels apart. Images are indexed as NHWC."""

import math

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Axis, Window, as_nhwc, from_layout, in_layout
from ..kernel import Kernel
from .blocks import Block, extents
from .job import Job, loading_by, on_image
from .workers import current_tuning
from .workspace import Workspace

_WORTH_SPREADING, _WORTH_THREADS = 4096, 1 << 23  # elements
_BLOCKS_AT_A_TIME = 8  # copying has no temporaries to keep in the cache, so its blocks can be larger


def _spread_rows(work: Workspace, planes: Array, stride: int, fill: int) -> Array:
    """The planes with `stride` - 1 copies of `fill` between the values of each row.

    Widening a little-endian integer puts zeros after it, and is far quicker than storing the values apart.
    """
    wide = work.contiguous(planes.view(f"<u{planes.itemsize}"), np.dtype(f"<u{planes.itemsize * stride}"))
    if fill:
        work.do(np.bitwise_or, wide, np.array([0] + [fill] * (stride - 1), planes.dtype).view(wide.dtype)[0], wide)
    return wide.view(planes.dtype)[..., : 1 - stride]


def _inputs_and_places(axis: Axis, outputs: slice) -> tuple[slice, slice]:
    """The inputs that land among `outputs`, and where they land, counted from the first of those outputs."""
    first = max(-(-(outputs.start + axis.before) // axis.stride), 0)
    end = max(min(-(-(outputs.stop + axis.before) // axis.stride), axis.length), first)
    place = first * axis.stride - axis.before - outputs.start
    return slice(first, end), slice(place, place + (end - first) * axis.stride, axis.stride)


def upsample(kernel: Kernel, x: Array, dtype: Dtype, window: Window, layout: str, fill: int) -> Job:
    """The job that puts the pixels of `x` a stride apart, with `fill` between and around them."""

    def store(work: Workspace, block: Block, out: Array, x: Array) -> None:
        (source_rows, rows), (source_columns, columns) = map(_inputs_and_places, window, block[1:3])
        pixels = as_nhwc(x, layout)[block[0], source_rows, source_columns, block[3]]
        work.copy(out, fill)
        in_planes = out.strides[2] == out.itemsize and pixels.size >= _WORTH_SPREADING
        if in_planes and columns.step > 1 and columns.step * out.itemsize in (2, 4, 8):
            spread = _spread_rows(work, work.converted(pixels.transpose(0, 3, 1, 2), out.dtype), columns.step, fill)
            work.copy(out.transpose(0, 3, 1, 2)[..., rows, columns.start : columns.start + spread.shape[3]], spread)
        else:
            work.copy(out[:, rows, columns], pixels)

    images, _, _, channels = from_layout(x.shape, layout)
    grid = (images, window[0].outputs, window[1].outputs, channels)
    block = from_layout(extents(in_layout(grid, layout), _BLOCKS_AT_A_TIME * current_tuning().block), layout)
    job = on_image(kernel, loading_by(store, dtype), x, grid, dtype, layout, block)
    return job._replace(store=store, threaded=math.prod(grid) > _WORTH_THREADS)
