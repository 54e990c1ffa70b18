"""Convolution, up to its sums. Images are indexed as NHWC and weights as OHWI, whatever their order in memory."""

from typing import NamedTuple

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Shape, Window, as_nhwc, from_layout
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .job import Job, Operands, on_image
from .products import Factor, Product, dot, float_dot
from .weights import Weights
from .windows import channels_first, region, region_pixels, windows

MAX_CHANNELS = 1024  # of one block's output


class Image(NamedTuple):
    """A layer's input."""

    x: Factor  # in the order of `layout`
    layout: str
    fill: int  # what padded positions hold

    @property
    def nhwc(self) -> Shape:
        return from_layout(self.x.stored.shape, self.layout)


def _patches(pixels: Array, window: Window, layout: str) -> Array:
    """The im2col matrix: a row for each window, in the layout's own order."""
    (rows, columns), depth = window, pixels.shape[3]
    count = len(pixels) * rows.outputs * columns.outputs
    if layout == "NCHW":
        return windows(pixels, window).transpose(5, 3, 4, 0, 1, 2).reshape(-1, count).T
    if rows.size == 1 == columns.size:
        return pixels[:, :: rows.stride, :: columns.stride].reshape(count, depth)
    patches = windows(pixels, window)
    if channels_first(pixels):  # after a model's TRANSPOSE: copy whole rows of a plane, not single values
        return patches.transpose(3, 4, 5, 0, 1, 2).reshape(-1, count).T
    if patches.strides[4] == depth * patches.itemsize:  # each row of a window is one run of memory
        patches = patches.reshape(*patches.shape[:4], columns.size * depth)
    return blocks.contiguous(patches).reshape(count, -1)


def convolution(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    """The weights have fewer input channels than the image if there are several groups."""
    channels, height, width, depth = map(int, weights.stored.shape)
    group_channels = channels * depth // image.nhwc[3] if depth else channels
    if image.layout == "NCHW":  # the matrix's depth runs in the layout's own order
        weights = weights._replace(stored=weights.stored.transpose(0, 3, 1, 2))
    columns = weights.columns(image.layout)
    windows_overlap = height * width > window[0].stride * window[1].stride

    def sums_of_group(pixels: Array, block: Block, outputs: slice, product: Product) -> Array:
        pixels, local = region(pixels, window, block, image.fill)
        x = image.x
        if product is float_dot and windows_overlap:  # convert each pixel once, not once for each window
            x = Factor(x.holding(pixels).centred(), 0, 0)
            pixels = x.stored
        sums = product(x.holding(_patches(pixels, local, image.layout)), columns.of(outputs))
        return sums.reshape(len(pixels), local[0].outputs, local[1].outputs, -1)

    def load(block: Block, x: Array, product: Product = dot) -> Operands:
        pixels, first, end = as_nhwc(x, image.layout), block[3].start, block[3].stop
        if group_channels == channels:
            return (sums_of_group(pixels, block, block[3], product),)
        sums = []
        for group in range(first // group_channels, -(-end // group_channels)):
            outputs = slice(max(group * group_channels, first), min((group + 1) * group_channels, end))
            sums.append(sums_of_group(pixels[..., group * depth : (group + 1) * depth], block, outputs, product))
        return (np.concatenate(sums, 3),)

    def gathered(block: Shape) -> int:
        return max(block[0] * block[1] * block[2] * height * width, region_pixels(window, block)) * depth

    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], weights.block_channels(MAX_CHANNELS)), gathered, False)
    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, block)
    return job._replace(threaded=False, float_sums=columns.float_sums(image.x, height * width * depth, load))
