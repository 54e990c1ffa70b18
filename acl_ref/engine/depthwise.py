"""Depthwise convolution, up to its sums. Images are indexed as NHWC and weights as HWC."""

from collections.abc import Callable

import numpy as np

from ..checks import FLOAT32, Array, Dtype
from ..geometry import Axis, Shape, Window, as_nhwc
from ..hooks import hookable
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .convolution import Image
from .job import FloatSums, Job, Operands, on_image
from .products import EXACT_IN_FLOAT32, Factor, largest_sum, sum_type
from .weights import Weights
from .windows import region, region_pixels, taps, windows

_MANY_CHANNELS, _MANY_ROWS = 96, 12


def _along_channels(block: Shape) -> bool:
    """Whether NumPy's inner loop runs along the channels alone. Over few rows, longer lines are not worth making."""
    return block[3] >= _MANY_CHANNELS and block[0] * block[1] < _MANY_ROWS


def _lines(pixels: Array, columns: Axis) -> Array:
    """For each row and each tap along it, the pixels that the tap reads, with columns and channels as one axis."""
    by_tap = taps(pixels, 2, columns).transpose(0, 1, 3, 2, 4)
    by_tap = by_tap if columns.stride == 1 else blocks.contiguous(by_tap)
    return by_tap.reshape(*by_tap.shape[:3], -1)


@hookable
def depthwise_sums(pixels: Factor, window: Window, weights: Factor) -> Array:
    """Each channel's windows times that channel's (height, width) weights, summed."""
    exact = largest_sum(pixels, weights, window[0].size * window[1].size) <= EXACT_IN_FLOAT32
    return _sums(pixels, window, weights, FLOAT32 if exact else sum_type(pixels)).astype(sum_type(pixels), copy=False)


def _sums(pixels: Factor, window: Window, weights: Factor, dtype: Dtype = FLOAT32) -> Array:
    rows, columns = window
    factors = np.ascontiguousarray(weights.centred(dtype=dtype))
    shape = (len(pixels.stored), rows.outputs, columns.outputs, pixels.stored.shape[3])
    if _along_channels(shape):
        total: Array = np.einsum("nrcijx,ijx->nrcx", windows(pixels.centred(dtype=dtype), window), factors)
    else:
        if columns.stride == 1:
            lines = _lines(pixels.centred(dtype=dtype), columns)
        else:  # the lines are a copy, which is quicker before the values are widened
            lines = pixels.holding(_lines(pixels.stored, columns)).centred(dtype=dtype)
        repeated = factors[:, :, None].repeat(shape[2], 2).reshape(*factors.shape[:2], -1)
        total = np.einsum("nrijx,ijx->nrx", taps(lines, 1, rows), repeated)
    return total.reshape(shape)


def depthwise(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    channels = weights.stored.shape[2]
    depth_multiplier = channels // max(image.nhwc[3], 1)
    filters = weights.laid_out(("depthwise", image.layout), np.ascontiguousarray)
    factor = filters or Factor.of(weights.stored, weights.quant)

    def load(block: Block, x: Array, sums: Callable[[Factor, Window, Factor], Array] = depthwise_sums) -> Operands:
        first, end = block[3].start, block[3].stop
        sources = slice(first // depth_multiplier, -(-end // depth_multiplier))
        pixels, local = region(as_nhwc(x, image.layout)[..., sources], window, block, image.fill)
        if depth_multiplier > 1:
            pixels = pixels.take(np.arange(first, end) // depth_multiplier - sources.start, 3)
        return (sums(image.x.holding(np.ascontiguousarray(pixels)), local, factor.part((..., block[3]))),)

    def gathered(block: Shape) -> int:
        copies = 1 if _along_channels(block) else -(-window[1].size // window[1].stride)
        return max(region_pixels(window, block) * copies, block[2] * window[0].size * window[1].size) * block[3]

    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)
    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, blocks.extents_within(grid, gathered))
    largest = largest_sum(image.x, factor, window[0].size * window[1].size)
    return job._replace(float_sums=FloatSums(lambda block, x: load(block, x, _sums), largest))
