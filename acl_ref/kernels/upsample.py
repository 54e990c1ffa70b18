"""Upsampling, which only moves pixels. Images are indexed as NHWC."""

import math
from typing import Any

import numpy as np

from ..blocks import Block, copy_runs, extents
from ..checks import Array, Dtype
from ..formats import Quant
from ..geometry import Window, from_layout, in_layout
from ..lanes import Job, Kernel
from ..workers import current_tuning
from .windows import image_job, padding_value

_WORTH_SPREADING, _WORTH_THREADS = 4096, 1 << 23  # elements


def _spread_rows(planes: Array, stride: int, fill: int) -> Array:
    """Planes with `stride` - 1 fills between the values of each row.

    Widening a little-endian integer puts zeros after it, and is far quicker than storing values apart.
    """
    wide = planes.view(f"<u{planes.itemsize}").astype(f"<u{planes.itemsize * stride}", "C")
    if fill:
        wide |= np.array([0] + [fill] * (stride - 1), planes.dtype).view(wide.dtype)[0]
    return wide.view(planes.dtype)[..., : 1 - stride]


def scatter(quant: Quant | None) -> Kernel:
    fill = padding_value(quant)

    def copy(pixels: Array, rows: slice, columns: slice, out: Array) -> Array:
        out[...] = fill
        in_planes = out.strides[2] == out.itemsize and pixels.size >= _WORTH_SPREADING
        if in_planes and columns.step > 1 and columns.step * out.itemsize in (2, 4, 8):
            spread = _spread_rows(pixels.transpose(0, 3, 1, 2).astype(out.dtype, copy=False), columns.step, fill)
            copy_runs(out.transpose(0, 3, 1, 2)[..., rows, columns.start : columns.start + spread.shape[3]], spread)
        else:
            copy_runs(out[:, rows, columns], pixels)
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
        return x[block[0], sources[0], sources[1], block[3]], *places

    grid = (x.shape[0], window[0].outputs, window[1].outputs, x.shape[3])
    # Copying has no temporaries to keep in the cache, so its blocks can be larger.
    block = extents(in_layout(grid, layout), 8 * current_tuning().block)
    return image_job(kernel, load, grid, dtype, layout, from_layout(block, layout), math.prod(grid) > _WORTH_THREADS)
