"""Convolution, up to its sums. Images are indexed as NHWC and weights as OHWI, whatever their order in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from .. import blocks
from ..blocks import Block
from ..checks import Array
from ..formats import Quant
from ..geometry import Shape, Window
from ..lanes import Job
from .accumulate import Ending, Factor, dot, weight_columns
from .windows import image_job, padding_value, region, region_pixels, windows

Columns: TypeAlias = Callable[[slice], Factor]

MAX_CHANNELS = 1024  # of one block's output


class Image(NamedTuple):
    pixels: Array
    quant: Quant | None
    layout: str


def filter_columns(weights: Array, quant: Quant | None, layout: str, hold: bool) -> Columns:
    """The weights as a matrix whose depth runs in the layout's own order, like the patches in `convolve`."""
    return weight_columns(weights if layout == "NHWC" else weights.transpose(0, 3, 1, 2), quant, hold)


def convolve(image: Image, window: Window, block: Block, columns: Columns) -> Array:
    """One block of sums, from the im2col matrix of just that block."""
    patches = windows(*region(image.pixels, window, block, padding_value(image.quant)))
    positions = patches.shape[:3]
    count = positions[0] * positions[1] * positions[2]
    if image.layout == "NHWC":
        matrix = patches.reshape(count, -1)
    else:
        matrix = patches.transpose(5, 3, 4, 0, 1, 2).reshape(-1, count).T
    return dot(Factor.of(matrix, image.quant), columns(block[3])).reshape(*positions, -1)


def gemm_job(image: Image, window: Window, channels: int, sums: Any, ending: Ending, gathered: Any, most: int) -> Job:
    """`gathered` counts the input that a block of some shape gathers, and a block has at `most` so many channels."""
    grid = (len(image.pixels), window[0].outputs, window[1].outputs, channels)
    block = blocks.extents_within((*grid[:3], blocks.even_part(channels, most)), gathered, False)
    kernel = ending.for_outputs(grid)
    return image_job(kernel, ending.after(sums), grid, ending.dtype, image.layout, block, threaded=False)


def convolution(image: Image, window: Window, columns: Columns, channels: int, ending: Ending) -> Job:
    cells, depth = window[0].size * window[1].size, int(image.pixels.shape[3])

    def gathered(block: Shape) -> int:
        return max(block[0] * block[1] * block[2] * cells, region_pixels(window, block)) * depth

    def sums(block: Block) -> Array:
        return convolve(image, window, block, columns)

    return gemm_job(image, window, channels, sums, ending, gathered, MAX_CHANNELS)
