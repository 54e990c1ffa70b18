"""Convolution, depthwise convolution and deconvolution, up to their sums.

Images are indexed as NHWC, weights as OHWI and depthwise weights as HWC, whatever their order in memory.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import blocks
from ..blocks import Block
from ..checks import Array
from ..formats import Quant
from ..geometry import Axis, Shape, Window
from ..lanes import Job
from ..neon import FLOAT32, INT32
from ..steps import step
from .accumulate import EXACT_IN_FLOAT32, Ending, Factor, dot, weight_columns
from .windows import empty_image, image_job, padding_value, region, region_pixels, taps, windows

Columns: TypeAlias = Callable[[slice], Factor]

_MAX_CHANNELS = 1024  # of one block's output


class Image(NamedTuple):
    pixels: Array
    quant: Quant | None
    layout: str


def filter_columns(weights: Array, quant: Quant | None, layout: str, hold: bool) -> Columns:
    """The weights as a matrix whose depth runs in the layout's own order, like the patches in `_convolve`."""
    return weight_columns(weights if layout == "NHWC" else weights.transpose(0, 3, 1, 2), quant, hold)


def _convolve(image: Image, window: Window, block: Block, columns: Columns) -> Array:
    """One block of sums, from the im2col matrix of just that block."""
    patches = windows(*region(image.pixels, window, block, padding_value(image.quant)))
    positions = patches.shape[:3]
    count = positions[0] * positions[1] * positions[2]
    if image.layout == "NHWC":
        matrix = patches.reshape(count, -1)
    else:
        matrix = patches.transpose(5, 3, 4, 0, 1, 2).reshape(-1, count).T
    return dot(Factor.of(matrix, image.quant), columns(block[3])).reshape(*positions, -1)


def _gemm_job(image: Image, window: Window, channels: int, sums: Any, ending: Ending, gathered: Any) -> Job:
    grid = (len(image.pixels), window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], blocks.even_part(channels, _MAX_CHANNELS)), gathered)
    return image_job(ending.kernel, ending.after(sums), grid, ending.dtype, image.layout, block, threaded=False)


def convolution(image: Image, window: Window, columns: Columns, channels: int, ending: Ending) -> Job:
    cells, depth = window[0].size * window[1].size, int(image.pixels.shape[3])

    def gathered(block: Shape) -> int:
        return max(block[0] * block[1] * block[2] * cells, region_pixels(window, block)) * depth

    return _gemm_job(image, window, channels, lambda block: _convolve(image, window, block, columns), ending, gathered)


@step
def flipped(weights: Array) -> Array:
    """Deconvolution is a convolution of the upsampled input with the kernel turned by 180 degrees."""
    return weights[:, ::-1, ::-1]


def phase_columns(weights: Array, quant: Quant | None, window: Window, layout: str, hold: bool) -> dict[Shape, Columns]:
    """For each position within the stride, the taps that meet real inputs there. The others meet inserted zeros."""
    turned, (rows, columns) = flipped(weights), window

    def meeting(axis: Axis, phase: int) -> slice:
        return slice((axis.size - 1 - phase) % axis.stride, None, axis.stride)

    phases = product(range(min(rows.stride, rows.size)), range(min(columns.stride, columns.size)))
    return {
        (y, x): filter_columns(turned[:, meeting(rows, y), meeting(columns, x)], quant, layout, hold) for y, x in phases
    }


def _phase(axis: Axis, phase: int, outputs: slice) -> tuple[Axis, slice, slice]:
    """One phase as a stride-1 convolution: its window, its outputs within `outputs`, and their places there."""
    size = -(-(axis.size - phase) // axis.stride)
    first, end = (-(-(edge + axis.before - phase) // axis.stride) for edge in (outputs.start, outputs.stop))
    place = first * axis.stride + phase - axis.before - outputs.start
    return Axis(axis.length, size, 1, 1, size - 1, 0, 0), slice(first, end), slice(place, None, axis.stride)


def deconvolution(image: Image, window: Window, phases: dict[Shape, Columns], channels: int, ending: Ending) -> Job:
    def sums(block: Block) -> Array:
        shape = tuple([piece.stop - piece.start for piece in block])
        total = empty_image(shape, FLOAT32 if image.quant is None else INT32, image.layout == "NCHW")
        if any(axis.stride > axis.size for axis in window):
            total.fill(0)  # some positions meet no input at all
        for (y, x), columns in phases.items():
            (down, rows, row_places), (across, cols, col_places) = map(_phase, window, (y, x), block[1:3])
            if rows.start < rows.stop and cols.start < cols.stop:
                piece = (block[0], rows, cols, block[3])
                total[:, row_places, col_places] = _convolve(image, (down, across), piece, columns)
        return total

    def gathered(block: Shape) -> int:
        down, across = (-(-n // a.stride) * -(-a.size // a.stride) for n, a in zip(block[1:3], window, strict=True))
        return block[0] * down * across * int(image.pixels.shape[3])

    return _gemm_job(image, window, channels, sums, ending, gathered)


@step
def depthwise_sums(pixels: Factor, window: Window, weights: Factor) -> Array:
    """Each channel's windows times that channel's (height, width) weights, summed."""
    rows, columns = window
    exact = rows.size * columns.size * pixels.reach * weights.reach <= EXACT_IN_FLOAT32
    dtype = FLOAT32 if exact else INT32
    # Columns and channels become one long axis, with the weights repeated along it.
    by_tap = taps(pixels.centred(dtype=dtype), 2, columns).transpose(0, 1, 3, 2, 4)
    lines = by_tap.reshape(*by_tap.shape[:3], -1)
    factors = weights.centred(dtype=dtype)[:, :, None].repeat(columns.outputs, 2).reshape(rows.size, columns.size, -1)
    total: Array = np.einsum("nrijx,ijx->nrx", taps(lines, 1, rows), factors)
    return (total.astype(INT32, copy=False) if pixels.reach else total).reshape(*total.shape[:2], columns.outputs, -1)


def depthwise(image: Image, window: Window, weights: Factor, ending: Ending) -> Job:
    x, channels = image.pixels, weights.raw.shape[2]
    multiplier = channels // max(x.shape[3], 1)

    def sums(block: Block) -> Array:
        first, end = block[3].start, block[3].stop
        sources = x[..., first // multiplier : -(-end // multiplier)]
        pixels, local = region(sources, window, block, padding_value(image.quant))
        if multiplier > 1:
            pixels = pixels.take(np.arange(first, end) // multiplier - first // multiplier, 3)
        return depthwise_sums(Factor.of(np.ascontiguousarray(pixels), image.quant), local, weights.columns(block[3]))

    def gathered(block: Shape) -> int:
        lines = region_pixels(window, block) * window[1].size // window[1].stride
        return max(lines, region_pixels(window, block), block[2] * window[0].size * window[1].size) * block[3]

    grid = (len(x), window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within(grid, gathered)
    return image_job(ending.kernel, ending.after(sums), grid, ending.dtype, image.layout, block)
