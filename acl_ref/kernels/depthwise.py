"""Depthwise convolution, up to its sums. Images are indexed as NHWC and weights as HWC."""

import numpy as np

from .. import blocks
from ..blocks import Block
from ..checks import Array
from ..geometry import Axis, Shape, Window
from ..lanes import Job
from ..neon import FLOAT32, INT32
from ..steps import step
from .accumulate import EXACT_IN_FLOAT32, Ending, Factor
from .convolution import Image
from .windows import image_job, padding_value, region, region_pixels, taps, windows

_MANY_CHANNELS, _MANY_ROWS = 96, 12


def _along_channels(block: Shape) -> bool:
    """Whether NumPy's inner loop runs along the channels alone. Over few rows, longer lines are not worth making."""
    return block[3] >= _MANY_CHANNELS and block[0] * block[1] < _MANY_ROWS


def _lines(pixels: Array, columns: Axis) -> Array:
    """For each row and each tap along it, the pixels that the tap reads, with columns and channels as one axis."""
    by_tap = taps(pixels, 2, columns).transpose(0, 1, 3, 2, 4)
    return by_tap.reshape(*by_tap.shape[:3], -1)


@step
def depthwise_sums(pixels: Factor, window: Window, weights: Factor) -> Array:
    """Each channel's windows times that channel's (height, width) weights, summed."""
    rows, columns = window
    exact = rows.size * columns.size * pixels.reach * weights.reach <= EXACT_IN_FLOAT32
    dtype = FLOAT32 if exact else INT32
    factors = np.ascontiguousarray(weights.centred(dtype=dtype))
    shape = (len(pixels.raw), rows.outputs, columns.outputs, pixels.raw.shape[3])
    if _along_channels(shape):
        total: Array = np.einsum("nrcijx,ijx->nrcx", windows(pixels.centred(dtype=dtype), window), factors)
    else:
        if columns.stride == 1:
            lines = _lines(pixels.centred(dtype=dtype), columns)
        else:  # the lines are a copy, which is quicker before the values are widened
            lines = pixels._replace(raw=_lines(pixels.raw, columns)).centred(dtype=dtype)
        repeated = factors[:, :, None].repeat(shape[2], 2).reshape(*factors.shape[:2], -1)
        total = np.einsum("nrijx,ijx->nrx", taps(lines, 1, rows), repeated)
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
        copies = 1 if _along_channels(block) else -(-window[1].size // window[1].stride)
        return max(region_pixels(window, block) * copies, block[2] * window[0].size * window[1].size) * block[3]

    grid = (len(x), window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within(grid, gathered)
    return image_job(ending.for_outputs(grid), ending.after(sums), grid, ending.dtype, image.layout, block)
