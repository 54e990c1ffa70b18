"""Depthwise convolution, up to its sums. Images are indexed as NHWC and weights as HWC.

NumPy is quick only along long stretches of memory. So the columns and channels of a row are treated as one axis, and
the weights are repeated for each column to match.
"""

from functools import cache, partial

import numpy as np

from ..checks import FLOAT32, Array, Dtype
from ..geometry import Shape, Window, as_nhwc
from ..hooks import hookable
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .convolution import Image
from .job import Job, Operands, on_image
from .products import Factor, has_float_sums, is_exact_in_float32, sum_type
from .weights import Weights
from .windows import region_pixels, taps
from .workspace import DIRECT, Workspace


@hookable
def depthwise_sums(pixels: Factor, window: Window, weights: Factor) -> Array:
    """For each channel and each of its windows, the sum of the pixels times that channel's weights."""
    dtype = FLOAT32 if is_exact_in_float32(pixels, weights, window[0].size * window[1].size) else sum_type(pixels)
    row_weights = DIRECT.repeated(weights.centred(dtype=dtype), window[1].outputs)
    return _sums(DIRECT, pixels, window, row_weights).astype(sum_type(pixels), copy=False)


def _sums(work: Workspace, pixels: Factor, window: Window, row_weights: Array) -> Array:
    """`depthwise_sums` in the type of `row_weights`, which are centred and repeated for each output column."""
    (rows, columns), dtype = window, row_weights.dtype

    def rows_by_tap(image: Array) -> Array:
        """For each row and each tap along it, all the values that the tap reads, as one axis."""
        by_tap = taps(image, 2, columns).transpose(0, 1, 3, 2, 4)
        return work.reshaped(by_tap if columns.stride == 1 else work.contiguous(by_tap), (*by_tap.shape[:3], -1))

    if columns.stride == 1:
        values = rows_by_tap(pixels.centred(dtype=dtype, work=work))
    else:  # they must be copied, which is quicker before they are widened
        values = pixels.holding(rows_by_tap(pixels.stored)).centred(dtype=dtype, work=work)
    total = work.empty((len(values), rows.outputs, values.shape[3]), dtype)
    work.do(partial(np.einsum, out=total), "nrijx,ijx->nrx", taps(values, 1, rows), row_weights)
    return total.reshape(len(values), rows.outputs, columns.outputs, -1)


def depthwise(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    """The job of a depthwise convolution. The weights may have several channels for each one of the image."""
    channels, tap_count = weights.stored.shape[2], window[0].size * window[1].size
    depth_multiplier = channels // max(image.nhwc[3], 1)
    filters = weights.laid_out(("depthwise", image.layout), np.ascontiguousarray)
    factor = filters or Factor.of(weights.stored, weights.quant)
    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)

    def pixels_under(work: Workspace, block: Block, x: Array) -> tuple[Factor, Window]:
        """A block's padded region, with a channel for each output channel."""
        first, end = block[3].start, block[3].stop
        sources = slice(first // depth_multiplier, -(-end // depth_multiplier))
        pixels, local = image.region(work, as_nhwc(x, image.layout)[..., sources], window, block)
        if depth_multiplier > 1:
            spread = work.empty((*pixels.shape[:3], end - first), pixels.dtype)
            work.do(pixels.take, np.arange(first, end) // depth_multiplier - sources.start, 3, spread, "clip")
            pixels = spread
        return image.x.holding(work.contiguous(pixels)), local

    def load(block: Block, x: Array) -> Operands:
        return (depthwise_sums(*pixels_under(DIRECT, block, x), factor.part((..., block[3]))),)

    @cache
    def weights_of_whole_rows() -> Array:
        return DIRECT.repeated(factor.centred(), grid[2])

    def float_sums(work: Workspace, block: Block, x: Array) -> Array:
        pixels, local = pixels_under(work, block, x)
        if blocks.shape_of(block)[2:] == grid[2:]:
            return _sums(work, pixels, local, weights_of_whole_rows())
        return _sums(work, pixels, local, work.repeated(factor.centred((..., block[3]), work=work), local[1].outputs))

    def gathered(block: Shape) -> int:
        copies = -(-window[1].size // window[1].stride)
        return max(region_pixels(window, block) * copies, block[2] * tap_count) * block[3]

    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, blocks.extents_within(grid, gathered))
    return job._replace(float_sums=float_sums if has_float_sums(image.x, factor, tap_count) else None)
