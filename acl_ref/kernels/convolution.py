"""Convolution, depthwise convolution and deconvolution, up to their sums.

Images are indexed as NHWC, weights as OHWI and depthwise weights as HWC, whatever their order in memory.
"""

import math
from collections.abc import Callable, Iterator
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
from .windows import copy_pixels, empty_image, image_job, padding_value, region, region_pixels, taps, windows

Columns: TypeAlias = Callable[[slice], Factor]

_MANY_CHANNELS = 96  # enough for NumPy's inner loop to run along them alone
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
    block = blocks.extents_within((*grid[:3], blocks.even_part(channels, _MAX_CHANNELS)), gathered, False)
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


class Phases(NamedTuple):
    """Positions within the stride at which equally many taps meet real inputs. The other taps meet inserted zeros."""

    rows: range
    columns: range
    size: Shape
    weights: Columns  # one set for each (row, column)


def _alike(axis: Axis) -> list[tuple[range, int]]:
    size, longer = divmod(axis.size, axis.stride)
    return [
        (phases, n) for phases, n in ((range(longer), size + 1), (range(longer, axis.stride), size)) if phases and n
    ]


def phases_of(weights: Array, quant: Quant | None, window: Window, layout: str, hold: bool) -> list[Phases]:
    turned, groups = flipped(weights), []
    for (rows, height), (columns, width) in product(*map(_alike, window)):
        # Phase p reads the turned kernel from tap (size - 1 - p) % stride on, a stride apart.
        down, across = (
            Axis(axis.size, size, 1, axis.stride, 0, 0, len(phases))
            for axis, phases, size in zip(window, (rows, columns), (height, width), strict=True)
        )
        top, left = (
            (axis.size - 1 - phases[-1]) % axis.stride for axis, phases in zip(window, (rows, columns), strict=True)
        )
        sets = windows(turned[:, top:, left:], (down, across))[:, ::-1, ::-1]
        sets = sets.transpose((1, 2, 0, 3, 4, 5) if layout == "NHWC" else (1, 2, 0, 5, 3, 4))
        groups.append(Phases(rows, columns, (height, width), weight_columns(sets, quant, hold, 2)))
    return groups


def _strides_at(axis: Axis, phase: int, outputs: slice) -> tuple[int, int]:
    """Which strides have their position `phase` within `outputs`: the first, and the end."""
    return -((phase - axis.before - outputs.start) // axis.stride), -(
        (phase - axis.before - outputs.stop) // axis.stride
    )


def _scatter_phases(image: Image, window: Window, group: Phases, block: Block, total: Array) -> None:
    """Each phase is a stride-1 convolution of the input itself, and those of one group share their windows."""
    spans = [
        slice(_strides_at(axis, phases[-1], outputs)[0], _strides_at(axis, phases[0], outputs)[1])
        for axis, phases, outputs in zip(window, group[:2], block[1:3], strict=True)
    ]
    if any(span.start >= span.stop for span in spans):
        return
    down, across = (
        Axis(axis.length, size, 1, 1, size - 1, 0, 0) for axis, size in zip(window, group.size, strict=True)
    )
    sums = _convolve(image, (down, across), (block[0], *spans, block[3]), group.weights)
    sums = sums.reshape(*sums.shape[:3], len(group.rows), len(group.columns), -1)

    def places(axis: Axis, phases: range, span: slice, outputs: slice) -> Iterator[tuple[int, slice, slice]]:
        for number, phase in enumerate(phases):
            first, end = _strides_at(axis, phase, outputs)
            if first < end:
                place = first * axis.stride + phase - axis.before - outputs.start
                yield number, slice(first - span.start, end - span.start), slice(place, None, axis.stride)

    for (y, rows, row_places), (x, columns, column_places) in product(
        *map(places, window, group[:2], spans, block[1:3])
    ):
        copy_pixels(total[:, row_places, column_places], sums[:, rows, columns, y, x])


def deconvolution(image: Image, window: Window, groups: list[Phases], channels: int, ending: Ending) -> Job:
    def sums(block: Block) -> Array:
        shape = tuple([piece.stop - piece.start for piece in block])
        total = empty_image(shape, FLOAT32 if image.quant is None else INT32, image.layout == "NCHW")
        if any(axis.stride > axis.size for axis in window):
            total.fill(0)  # some positions meet no input at all
        for group in groups:
            _scatter_phases(image, window, group, block, total)
        return total

    def gathered(block: Shape) -> int:
        strides = block[0] * math.prod(-(-n // axis.stride) + 1 for n, axis in zip(block[1:3], window, strict=True))
        patch = math.prod(-(-axis.size // axis.stride) for axis in window) * int(image.pixels.shape[3])
        return strides * max(patch, math.prod(min(axis.size, axis.stride) for axis in window) * block[3])

    return _gemm_job(image, window, channels, sums, ending, gathered)


@step
def depthwise_sums(pixels: Factor, window: Window, weights: Factor) -> Array:
    """Each channel's windows times that channel's (height, width) weights, summed."""
    rows, columns = window
    exact = rows.size * columns.size * pixels.reach * weights.reach <= EXACT_IN_FLOAT32
    dtype = FLOAT32 if exact else INT32
    values, factors = pixels.centred(dtype=dtype), np.ascontiguousarray(weights.centred(dtype=dtype))
    shape = (len(values), rows.outputs, columns.outputs, values.shape[3])
    if shape[3] >= _MANY_CHANNELS:
        total: Array = np.einsum("nrcijx,ijx->nrcx", windows(values, window), factors)
    else:
        # Columns and channels become one long axis, with the weights repeated along it.
        by_tap = taps(values, 2, columns).transpose(0, 1, 3, 2, 4)
        lines = taps(by_tap.reshape(*by_tap.shape[:3], -1), 1, rows)
        total = np.einsum(
            "nrijx,ijx->nrx", lines, factors[:, :, None].repeat(shape[2], 2).reshape(*factors.shape[:2], -1)
        )
    return (total.astype(INT32, copy=False) if pixels.reach else total).reshape(shape)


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
        copies = 1 if block[3] >= _MANY_CHANNELS else -(-window[1].size // window[1].stride)
        return max(region_pixels(window, block) * copies, block[2] * window[0].size * window[1].size) * block[3]

    grid = (len(x), window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within(grid, gathered)
    return image_job(ending.kernel, ending.after(sums), grid, ending.dtype, image.layout, block)
