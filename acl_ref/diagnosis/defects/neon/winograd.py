"""Defects of F32 convolution by Winograd's transform, which computes a whole tile of outputs at once."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32, FLOAT64, Array
from ....geometry import Axis, as_nhwc
from ....operators.common.terms import INPUT, reads
from ....operators.conv2d import conv2d
from ...variants import Edit, Variant
from ..declaring import defect
from .common import filters_of, from_nhwc, undefined_lines, window_of

# By kernel size, the outputs in a tile. A 3x3 kernel has (2, 2) unless the image is larger than (4, 4).
_TILES = {(3, 3): (4, 4), (5, 5): (2, 2), (1, 3): (1, 6), (1, 5): (1, 4), (1, 7): (1, 2)}
_TILES |= {(width, height): (across, down) for (height, width), (down, across) in _TILES.items()}
TILE_MARGIN = 5  # how far a tile can reach past one of its windows
_LEAST_DEPTH = 16

# The transforms' roundings, measured against the library with room to spare. docs/defects.md has the formula.
_ROUNDINGS, _ROUNDINGS_PER_CHANNEL = 1024, 4


def may_use_winograd(call: Call, least_depth: int = _LEAST_DEPTH) -> bool:
    """Whether the library can pick Winograd's transform for this call, by its type, kernel size and depth."""
    plan, (_, height, width, depth) = call.plan(), filters_of(call).shape
    # A deconvolution becomes a convolution of the upsampled input, with stride 1.
    is_dense = plan.transposed or all(axis.stride == axis.dilation == 1 for axis in window_of(call))
    return plan.output.dtype == FLOAT32 and is_dense and depth >= least_depth and (height, width) in _TILES


def _largest_nearby(magnitudes: Array, along: int, axis: Axis, transposed: bool, margin: int) -> Array:
    """For each output along an axis, the largest of the inputs that lie within `margin` of its window."""
    margin = margin if axis.size > 1 else 0
    wider = axis._replace(size=axis.size + 2 * margin, before=axis.before + margin)
    positions, origins = reads(wider, transposed, np.arange(axis.outputs)[:, None])
    lines = np.moveaxis(magnitudes, along, -1)
    largest = np.zeros((*lines.shape[:-1], axis.outputs), FLOAT32)
    for tap in range(wider.size):
        largest = np.maximum(largest, np.where(origins[:, tap] == INPUT, lines[..., positions[:, tap]], 0))
    return np.moveaxis(largest, -1, along)


def _transform_error(call: Call, margin: int | None) -> Array:
    """How far off each output of a convolution by a transform can be.

    The bound assumes that each weight meets every input within `margin` pixels of the window or, if that is None, every
    input of the image.
    """
    inputs = np.abs(as_nhwc(np.asarray(call["x"], FLOAT32), call["layout"]))
    if margin is None:
        inputs = inputs.max((1, 2), keepdims=True)
    else:
        for along, axis in enumerate(window_of(call), 1):
            inputs = _largest_nearby(inputs, along, axis, call.plan().transposed, margin)
    filters = np.abs(filters_of(call).astype(FLOAT32)).sum((1, 2), keepdims=True)
    magnitude = conv2d(inputs, filters, groups=call.get("groups") or 1).astype(FLOAT64)
    error = (_ROUNDINGS + _ROUNDINGS_PER_CHANNEL * filters.shape[3]) * 2.0**-24 * magnitude
    return from_nhwc(error, call["layout"])


def allowing_transform_error(call: Call, margin: int | None) -> Edit:
    """An edit that accepts each output that is within the rounding error of a convolution by a transform."""

    def edit(output: Array, actual: Array) -> Array:
        return np.where(np.abs(actual.astype(FLOAT64) - output) <= _transform_error(call, margin), actual, output)

    return edit


@defect(
    "acl-defect-22-winograd-error",
    "conv2d deconv2d",
    "an F32 convolution by Winograd's transform mixes the inputs of a whole tile, so an output carries the rounding "
    "errors of larger neighbours. That is more than any order of its own sum gives.",
    "Accept it as rounding, or call the library's GEMMConvolutionLayer; for a deconvolution, on the upsampled input.",
)
def winograd_error(call: Call) -> Variant | None:
    """If ACL may convolve by Winograd's transform, the variant that allows that transform's rounding errors."""
    return Variant(edits=(allowing_transform_error(call, TILE_MARGIN),)) if may_use_winograd(call) else None


@defect(
    "acl-defect-23-winograd-far-padding",
    "conv2d",
    "on Neon, a tile of an F32 Winograd convolution that starts beyond the input reads past it, instead of padding.",
    "Pad the input with zeros yourself, and convolve without padding.",
)
def winograd_far_padding(call: Call) -> Variant | None:
    """For a Winograd convolution, the variant that allows any value in the tiles that start beyond the input.

    It follows `execute_internal` in winograd/input_transform.hpp, whose count of the rows that are left wraps below 0.
    """
    if not may_use_winograd(call):
        return None
    window = window_of(call)
    tile = _TILES[window[0].size, window[1].size]
    if tile == (4, 4) and any(axis.length <= 4 for axis in window):
        tile = (2, 2)
    rows, columns = (
        np.arange(axis.outputs) // outputs * outputs > axis.before + axis.length
        for axis, outputs in zip(window, tile, strict=True)
    )
    return undefined_lines(call, rows, columns)
