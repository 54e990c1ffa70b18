"""Deconvolution, up to its sums, without ever multiplying an inserted zero. Indexing is as in convolution."""

import math
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from ..checks import FLOAT32, Array, Dtype
from ..geometry import Axis, Shape, Window, as_nhwc
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .convolution import MAX_CHANNELS, Image
from .job import FloatSums, Job, Operands, on_image
from .products import MAX_EXACT_DEPTH, Factor, Product, dot, float_dot, largest_sum, sum_type
from .weights import Weights


class _Tap(NamedTuple):
    """Along one axis, what one tap of the kernel adds to some outputs."""

    number: int
    inputs: slice
    outputs: slice  # among those of its phase


def _taps_by_phase(axis: Axis, outputs: slice) -> dict[int, list[_Tap]]:
    """Input i adds to the output i * stride + tap - before. A tap's outputs are a stride apart: they are one phase."""
    phases = defaultdict(list)
    for tap in range(axis.size):
        first = max(-((tap - axis.before - outputs.start) // axis.stride), 0)
        end = min(-((tap - axis.before - outputs.stop) // axis.stride), axis.length)
        if first < end:
            place, phase = divmod(first * axis.stride + tap - axis.before - outputs.start, axis.stride)
            phases[phase].append(_Tap(tap, slice(first, end), slice(place, place + end - first)))
    return phases


def _inputs_read(phases: dict[int, list[_Tap]]) -> slice:
    inputs = [tap.inputs for taps in phases.values() for tap in taps]
    return slice(min(each.start for each in inputs), max(each.stop for each in inputs))


def _within(inputs: slice, region: slice) -> slice:
    return slice(inputs.start - region.start, inputs.stop - region.start)


def _by_tap(weights: Array) -> Array:
    """An (I, O) matrix for each tap."""
    return weights.transpose(1, 2, 3, 0)


def deconvolution(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    channels, depth = len(weights.stored), image.nhwc[3]
    matrices = weights.laid_out(("taps", image.layout), lambda stored: np.ascontiguousarray(_by_tap(stored)))
    by_tap = matrices or Factor.of(_by_tap(weights.stored), weights.quant)

    def load(block: Block, x: Array, multiply: Product = dot) -> Operands:
        total = np.zeros(blocks.shape_of(block), sum_type(image.x) if multiply is dot else FLOAT32)
        down, across = _taps_by_phase(window[0], block[1]), _taps_by_phase(window[1], block[2])
        if not (down and across):
            return (total,)
        rows, columns = _inputs_read(down), _inputs_read(across)
        pixels = as_nhwc(x, image.layout)[block[0], rows, columns]
        images, height, width, _ = pixels.shape
        region = image.x.holding(pixels.reshape(images, height * width, depth)).kept()

        def products(row: _Tap, column: _Tap) -> Array:
            """Whole rows of the region are one matrix. The columns that this tap does not need are dropped after."""
            own_rows = _within(row.inputs, rows)
            inputs = region.part((slice(None), slice(own_rows.start * width, own_rows.stop * width)))
            sums = multiply(inputs, by_tap.part((row.number, column.number, slice(None), block[3])))
            return sums.reshape(images, -1, width, sums.shape[-1])[:, :, _within(column.inputs, columns)]

        for (top, row_taps), (left, column_taps) in product(down.items(), across.items()):
            places = total[:, top :: window[0].stride, left :: window[1].stride]
            if len(row_taps) == 1 == len(column_taps):
                blocks.copy_runs(
                    places[:, row_taps[0].outputs, column_taps[0].outputs], products(*row_taps, *column_taps)
                )
                continue
            phase = np.zeros(places.shape, total.dtype)  # adding is quicker where neighbours are side by side
            for row, column in product(row_taps, column_taps):
                phase[:, row.outputs, column.outputs] += products(row, column)
            blocks.copy_runs(places, phase)
        return (total,)

    def gathered(block: Shape) -> int:
        spans = (
            min((n + axis.size) // axis.stride + 1, axis.length) for n, axis in zip(block[1:3], window, strict=True)
        )
        return block[0] * math.prod(spans) * max(depth, block[3])

    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], blocks.even_part(channels, MAX_CHANNELS)), gathered, False)
    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, block)
    largest = largest_sum(image.x, by_tap, depth * math.prod(-(-axis.size // axis.stride) for axis in window))
    float_sums = FloatSums(lambda block, x: load(block, x, float_dot), largest)
    return job._replace(threaded=False, float_sums=float_sums if depth <= MAX_EXACT_DEPTH else None)
