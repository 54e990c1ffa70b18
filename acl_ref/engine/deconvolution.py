"""Deconvolution, up to its sums, without ever multiplying an inserted zero. Indexing is as in convolution."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Axis, Shape, Window, as_nhwc
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .convolution import MAX_CHANNELS, Image
from .job import Job, Operands, on_image
from .products import Factor, dot, sum_type
from .weights import Weights


class _Tap(NamedTuple):
    """Along one axis, what one tap of the kernel adds to some outputs."""

    number: int
    inputs: slice
    outputs: slice  # counted from the block's first


def _taps(axis: Axis, outputs: slice) -> list[_Tap]:
    """Input i adds to the output i * stride + tap - before."""
    taps = []
    for tap in range(axis.size):
        first = max(-((tap - axis.before - outputs.start) // axis.stride), 0)
        end = min(-((tap - axis.before - outputs.stop) // axis.stride), axis.length)
        if first < end:
            place = first * axis.stride + tap - axis.before - outputs.start
            taps.append(_Tap(tap, slice(first, end), slice(place, place + (end - first) * axis.stride, axis.stride)))
    return taps


def _within(inputs: slice, region: slice) -> slice:
    return slice(inputs.start - region.start, inputs.stop - region.start)


def _by_tap(weights: Array) -> Array:
    """An (I, O) matrix for each tap."""
    return weights.transpose(1, 2, 3, 0)


def deconvolution(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    channels, depth = len(weights.stored), image.nhwc[3]
    matrices = weights.laid_out(("taps", image.layout), lambda stored: np.ascontiguousarray(_by_tap(stored)))
    by_tap = matrices or Factor.of(_by_tap(weights.stored), weights.quant)
    overlap = any(axis.size > axis.stride for axis in window)

    def load(block: Block, x: Array) -> Operands:
        total = np.zeros(blocks.shape_of(block), sum_type(image.x))
        down, across = _taps(window[0], block[1]), _taps(window[1], block[2])
        if not (down and across):
            return (total,)
        rows, columns = (slice(taps[-1].inputs.start, taps[0].inputs.stop) for taps in (down, across))
        pixels = as_nhwc(x, image.layout)[block[0], rows, columns]
        region = image.x.holding(pixels.reshape(len(pixels), math.prod(pixels.shape[1:3]), depth)).kept()
        width = pixels.shape[2]
        for row, column in product(down, across):
            # Whole rows of the region are one matrix. The few columns that this tap does not need are dropped after.
            own_rows = _within(row.inputs, rows)
            inputs = region.part((slice(None), slice(own_rows.start * width, own_rows.stop * width)))
            sums = dot(inputs, by_tap.part((row.number, column.number, slice(None), block[3])))
            sums = sums.reshape(len(pixels), -1, width, sums.shape[-1])[:, :, _within(column.inputs, columns)]
            if overlap:
                total[:, row.outputs, column.outputs] += sums
            else:
                total[:, row.outputs, column.outputs] = sums
        return (total,)

    def gathered(block: Shape) -> int:
        spans = (
            min((n + axis.size) // axis.stride + 1, axis.length) for n, axis in zip(block[1:3], window, strict=True)
        )
        return block[0] * math.prod(spans) * max(depth, block[3])

    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], blocks.even_part(channels, MAX_CHANNELS)), gathered, False)
    return on_image(kernel, load, image.x.stored, grid, dtype, image.layout, block)._replace(threaded=False)
