"""Deconvolution, up to its sums, without ever multiplying an inserted zero. Indexing is as in convolution.py.

Along an axis, input i adds to the output i * stride + tap - padding, for each tap of the filter. So the outputs that
one tap adds to are a stride apart. Such a set of outputs is called a *phase*.
"""

import math
from collections import defaultdict
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ..checks import FLOAT32, Array, Dtype
from ..geometry import Axis, Shape, Window, as_nhwc
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .convolution import MAX_CHANNELS, Image
from .job import Job, Operands, on_image
from .products import Factor, Product, dot, float_dot, has_float_sums, sum_type
from .weights import Weights
from .workspace import DIRECT, Workspace


class _Tap(NamedTuple):
    """Along one axis, what one tap of the filter adds to a block."""

    number: int
    inputs: slice
    outputs: slice  # among those of its phase


def _taps_by_phase(axis: Axis, outputs: slice) -> dict[int, list[_Tap]]:
    """The taps that add to some outputs along an axis, sorted by the first output of their phase."""
    phases = defaultdict(list)
    for tap in range(axis.size):
        first = max(-((tap - axis.before - outputs.start) // axis.stride), 0)
        end = min(-((tap - axis.before - outputs.stop) // axis.stride), axis.length)
        if first < end:
            place, phase = divmod(first * axis.stride + tap - axis.before - outputs.start, axis.stride)
            phases[phase].append(_Tap(tap, slice(first, end), slice(place, place + end - first)))
    return phases


def _inputs_read(phases: dict[int, list[_Tap]]) -> slice:
    """The range of inputs that any of the taps reads."""
    inputs = [tap.inputs for taps in phases.values() for tap in taps]
    return slice(min(each.start for each in inputs), max(each.stop for each in inputs))


def _within(inputs: slice, region: slice) -> slice:
    """The same inputs, counted from the start of `region`."""
    return slice(inputs.start - region.start, inputs.stop - region.start)


def _by_tap(weights: Array) -> Array:
    """A view of OHWI weights as one (inputs, outputs) matrix for each tap."""
    return weights.transpose(1, 2, 3, 0)


def deconvolution(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    """The job of a deconvolution. Each tap is one matrix product, which is added to the outputs of its phase."""
    channels, depth = len(weights.stored), image.nhwc[3]
    matrices = weights.laid_out(("taps", image.layout), lambda stored: np.ascontiguousarray(_by_tap(stored)))
    by_tap = matrices or Factor.of(_by_tap(weights.stored), weights.quant)

    def sums(block: Block, x: Array, multiply: Product) -> Array:
        total = np.zeros(blocks.shape_of(block), sum_type(image.x) if multiply is dot else FLOAT32)
        down, across = _taps_by_phase(window[0], block[1]), _taps_by_phase(window[1], block[2])
        if not (down and across):
            return total
        rows, columns = _inputs_read(down), _inputs_read(across)
        pixels = as_nhwc(x, image.layout)[block[0], rows, columns]
        images, height, width, _ = pixels.shape
        region = image.x.holding(pixels.reshape(images, height * width, depth)).kept()

        def products(row: _Tap, column: _Tap) -> Array:
            """What one tap adds. Whole rows of the region are one matrix, so needless columns are dropped after."""
            own_rows = _within(row.inputs, rows)
            inputs = region.part((slice(None), slice(own_rows.start * width, own_rows.stop * width)))
            result = multiply(inputs, by_tap.part((row.number, column.number, slice(None), block[3])))
            return result.reshape(images, -1, width, result.shape[-1])[:, :, _within(column.inputs, columns)]

        for (top, row_taps), (left, column_taps) in product(down.items(), across.items()):
            places = total[:, top :: window[0].stride, left :: window[1].stride]
            if len(row_taps) == 1 == len(column_taps):
                DIRECT.copy(places[:, row_taps[0].outputs, column_taps[0].outputs], products(*row_taps, *column_taps))
                continue
            phase = np.zeros(places.shape, total.dtype)  # adding is quicker where neighbours are side by side
            for row, column in product(row_taps, column_taps):
                phase[:, row.outputs, column.outputs] += products(row, column)
            DIRECT.copy(places, phase)
        return total

    def load(block: Block, x: Array) -> Operands:
        return (sums(block, x, dot),)

    def float_sums(work: Workspace, block: Block, x: Array) -> Array:
        return work.computed(blocks.shape_of(block), FLOAT32, sums, block, x, partial(float_dot, DIRECT))

    def gathered(block: Shape) -> int:
        spans = (
            min((n + axis.size) // axis.stride + 1, axis.length) for n, axis in zip(block[1:3], window, strict=True)
        )
        return block[0] * math.prod(spans) * max(depth, block[3])

    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], blocks.even_part(channels, MAX_CHANNELS)), gathered, halved=False)
    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, block)
    taps_for_each = math.prod(-(-axis.size // axis.stride) for axis in window)
    is_exact = has_float_sums(image.x, by_tap, depth * taps_for_each)
    return job._replace(threaded=False, depth=depth * taps_for_each, float_sums=float_sums if is_exact else None)
