"""Convolution, up to its sums. Images are indexed as NHWC and weights as OHWI, whatever their order in memory."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Shape, Window, as_nhwc, from_layout
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .job import Job, Operands, on_image
from .products import Factor, Product, dot, float_dot, has_float_sums
from .weights import Weights
from .windows import channels_first, region, region_pixels, windows
from .workspace import DIRECT, Workspace

MAX_CHANNELS = 1024  # of one block's output


class Image(NamedTuple):
    """A layer's input."""

    x: Factor  # in the order of `layout`
    layout: str
    fill: int  # what padded positions hold

    @property
    def nhwc(self) -> Shape:
        """The input's shape as (images, height, width, channels), whatever its layout."""
        return from_layout(self.x.stored.shape, self.layout)

    def region(self, work: Workspace, pixels: Array, window: Window, block: Block) -> tuple[Array, Window]:
        """`windows.region` of some NHWC pixels of this input, which may be centred."""
        return region(pixels, window, block, 0 if self.x.is_centred(pixels) else self.fill, work)


def _patches(work: Workspace, pixels: Array, window: Window, layout: str) -> Array:
    """The im2col matrix: a row for each window, which holds its values in the layout's own order."""
    (rows, columns), depth = window, pixels.shape[3]
    count = len(pixels) * rows.outputs * columns.outputs
    if layout == "NCHW":
        return work.reshaped(windows(pixels, window).transpose(5, 3, 4, 0, 1, 2), (-1, count)).T
    if rows.size == 1 == columns.size:
        return work.reshaped(pixels[:, :: rows.stride, :: columns.stride], (count, depth))
    patches = windows(pixels, window)
    if channels_first(pixels):  # as after a model's TRANSPOSE. Copy whole rows of a plane, and not single values.
        return work.reshaped(patches.transpose(3, 4, 5, 0, 1, 2), (-1, count)).T
    if patches.strides[4] == depth * patches.itemsize:  # each row of a window is one stretch of memory
        patches = work.reshaped(patches, (*patches.shape[:4], columns.size * depth))
    return work.contiguous(patches).reshape(count, -1)


def convolution(image: Image, window: Window, weights: Weights, kernel: Kernel, dtype: Dtype) -> Job:
    """The job of a convolution. If the weights have fewer input channels than the image, there are several groups."""
    channels, height, width, depth = map(int, weights.stored.shape)
    group_channels = channels * depth // image.nhwc[3] if depth else channels
    if image.layout == "NCHW":  # the matrix's depth runs in the layout's own order
        weights = weights._replace(stored=weights.stored.transpose(0, 3, 1, 2))
    columns = weights.columns(image.layout)
    windows_overlap = height * width > window[0].stride * window[1].stride

    def sums_of_group(work: Workspace, pixels: Array, block: Block, outputs: slice, product: Product) -> Array:
        pixels, local = image.region(work, pixels, window, block)
        if product is not dot and windows_overlap:  # convert each pixel once, and not once for each window
            pixels = image.x.holding(pixels).centred(work=work)
        sums = product(image.x.holding(_patches(work, pixels, local, image.layout)), columns.of(outputs))
        return work.reshaped(sums, (len(pixels), local[0].outputs, local[1].outputs, -1))

    def sums(work: Workspace, block: Block, x: Array, product: Product) -> Array:
        pixels, first, end = as_nhwc(x, image.layout), block[3].start, block[3].stop
        if group_channels == channels:
            return sums_of_group(work, pixels, block, block[3], product)
        by_group = []
        for group in range(first // group_channels, -(-end // group_channels)):
            outputs = slice(max(group * group_channels, first), min((group + 1) * group_channels, end))
            own_pixels = pixels[..., group * depth : (group + 1) * depth]
            by_group.append(sums_of_group(work, own_pixels, block, outputs, product))
        work.do(np.concatenate, by_group, 3, joined := work.empty(blocks.shape_of(block), by_group[0].dtype))
        return joined

    def load(block: Block, x: Array) -> Operands:
        return (sums(DIRECT, block, x, dot),)

    def float_sums(work: Workspace, block: Block, x: Array) -> Array:
        return sums(work, block, x, partial(float_dot, work))

    def gathered(block: Shape) -> int:
        return max(block[0] * block[1] * block[2] * height * width, region_pixels(window, block)) * depth

    grid = (image.nhwc[0], window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], weights.block_channels(MAX_CHANNELS)), gathered, halved=False)
    job = on_image(kernel, load, image.x.stored, grid, dtype, image.layout, block)
    is_exact = has_float_sums(image.x, columns.every, height * width * depth)
    return job._replace(threaded=False, depth=height * width * depth, float_sums=float_sums if is_exact else None)
