"""Depthwise convolution, up to its sums. Images are indexed as NHWC and weights as HWC.

NumPy is quick only along long stretches of memory. So the columns and channels of a row are treated as one axis, and
the weights are repeated for each column to match. An image that lies in memory as NCHW goes plane by plane instead.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..checks import FLOAT32, Array, Dtype
from ..geometry import Shape, Window, as_nhwc, from_layout, in_layout
from ..hooks import hookable
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .convolution import Image
from .job import Job, Operands, on_image
from .products import Factor, has_float_sums, is_exact_in_float32, sum_type
from .weights import Weights
from .windows import channels_first, region_pixels, taps, windows
from .workspace import DIRECT, Workspace

_LEAST_PLANE = 49  # outputs that are worth a call into BLAS


@hookable
def depthwise_sums(pixels: Factor, window: Window, weights: Factor) -> Array:
    """For each channel and each of its windows, the sum of the pixels times that channel's weights."""
    dtype = FLOAT32 if is_exact_in_float32(pixels, weights, window[0].size * window[1].size) else sum_type(pixels)
    factors = weights.centred(dtype=dtype)
    sums = _sums(DIRECT, pixels, window, factors, partial(DIRECT.repeated, factors, window[1].outputs))
    return sums.astype(sum_type(pixels), copy=False)


def _sums(work: Workspace, pixels: Factor, window: Window, weights: Array, row_weights: Callable[[], Array]) -> Array:
    """`depthwise_sums` in the type of the centred `weights`. `row_weights` gives them repeated for each column."""
    copied = _copied_for_planes(window, (len(pixels.stored), window[0].outputs, window[1].outputs, weights.shape[2]))
    in_planes = channels_first(pixels.stored) or weights.shape[2] == 1
    if in_planes and weights.dtype == FLOAT32 and 0 < copied <= blocks.MAX_GATHERED:
        return _sums_along_planes(work, pixels, window, weights)
    return _sums_along_rows(work, pixels.holding(work.contiguous(pixels.stored)), window, row_weights())


def _copied_for_planes(window: Window, block: Shape) -> int:
    """About how many values `_sums_along_planes` copies for a block. It is 0 if the planes are too small for that."""
    images, height, width, channels = block
    places = height * (window[1].span(width) if window[0].stride == 1 == window[1].stride else width)
    return images * channels * window[0].size * window[1].size * places if height * width >= _LEAST_PLANE else 0


def _sums_along_planes(work: Workspace, pixels: Factor, window: Window, weights: Array) -> Array:
    """The sums for NCHW pixels: for each plane, its weights times a matrix that has a row for each tap."""
    rows, columns = window
    planes = work.contiguous(pixels.centred(work=work).transpose(0, 3, 1, 2))
    images, channels, _, width = planes.shape
    if rows.stride == 1 == columns.stride:
        # Slide over the flattened plane, so that each tap is one long stretch. The sums past a row's end are dropped.
        length, item = (rows.outputs - 1) * width + columns.outputs, planes.itemsize
        strides = (*planes.strides[:2], rows.dilation * planes.strides[2], columns.dilation * item, item)
        by_tap = np.ndarray((images, channels, rows.size, columns.size, length), FLOAT32, planes, 0, strides)
    else:
        width, length = columns.outputs, rows.outputs * columns.outputs
        by_tap = windows(planes.transpose(0, 2, 3, 1), window).transpose(0, 5, 3, 4, 1, 2)
    matrices = work.contiguous(by_tap).reshape(images, channels, -1, length)
    filters = work.contiguous(weights.transpose(2, 0, 1)).reshape(channels, 1, -1)
    total = work.empty((images, channels, 1, rows.outputs * width), FLOAT32)
    work.do(np.matmul, filters, matrices, total[..., :length])
    wanted = total.reshape(images, channels, rows.outputs, width)[..., : columns.outputs]
    return work.contiguous(wanted).transpose(0, 2, 3, 1)


def _sums_along_rows(work: Workspace, pixels: Factor, window: Window, row_weights: Array) -> Array:
    """The sums for contiguous NHWC pixels, and weights that are repeated for each output column."""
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
        return image.x.holding(pixels), local

    def load(block: Block, x: Array) -> Operands:
        return (depthwise_sums(*pixels_under(DIRECT, block, x), factor.part((..., block[3]))),)

    @cache
    def weights_of_whole_rows() -> Array:
        return DIRECT.repeated(factor.centred(), grid[2])

    def float_sums(work: Workspace, block: Block, x: Array) -> Array:
        pixels, local = pixels_under(work, block, x)
        centred = factor.centred((..., block[3]), work=work)
        if blocks.shape_of(block)[2:] == grid[2:]:
            return _sums(work, pixels, local, centred, weights_of_whole_rows)
        return _sums(work, pixels, local, centred, partial(work.repeated, centred, local[1].outputs))

    def gathered(extents: Shape) -> int:
        block = from_layout(extents, image.layout)
        copies = -(-window[1].size // window[1].stride)
        along_rows = max(region_pixels(window, block) * copies, block[2] * tap_count) * block[3]
        in_planes = image.layout == "NCHW" or block[3] == 1
        return max(along_rows, _copied_for_planes(window, block)) if in_planes else along_rows

    block = from_layout(blocks.extents_within(in_layout(grid, image.layout), gathered), image.layout)
    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, block)
    return job._replace(float_sums=float_sums if has_float_sums(image.x, factor, tap_count) else None)
