"""The maximum or sum of every window over some padded pixels, as one pass down the rows and one along them.

Images are indexed as NHWC. `combine` is the ufunc that joins two values, such as `np.add` or `np.maximum`.
"""

from functools import partial

import numpy as np

from ..checks import Array, Dtype
from ..geometry import Axis, Shape, Window
from .integer_sums import integer_sums
from .windows import channels_first, empty_image, taps
from .workspace import Workspace

FEW_TAPS = 16  # up to which each tap gets a pass of its own
_MANY_OVERLAPS = 4  # windows that read one pixel, beyond which doubling takes fewer passes
_SHORT_RUN = 256  # bytes


def reduce_windows(work: Workspace, combine: np.ufunc, pixels: Array, window: Window, dtype: Dtype) -> Array:
    """Each window's values combined into one, in `dtype`. The window has no padding of its own."""
    if window[0].outputs == 1 == window[1].outputs:
        return _reduce_whole(work, combine, pixels, dtype)
    flat_rows, flat_columns = _suits_flat(pixels, 1, window[0]), _suits_flat(pixels, 2, window[1])
    if flat_rows and flat_columns:
        return _slide_flat(work, combine, pixels, (1, 2), window, dtype)
    pixels = _slide(work, combine, pixels, 1, window[0], dtype)
    if flat_columns:
        return _slide_flat(work, combine, pixels, (2,), window, dtype)
    return _slide(work, combine, pixels, 2, window[1], dtype)


def _combined(work: Workspace, combine: np.ufunc, operands: list[Array], out: Array | None = None) -> Array:
    """Two or more arrays of one shape and type, combined from left to right."""
    out = work.empty_like(operands[0], operands[0].dtype) if out is None else out
    into_out = partial(combine, out=out)
    work.do(into_out, operands[0], operands[1])
    for operand in operands[2:]:
        work.do(into_out, out, operand)
    return out


def _reduced(work: Workspace, combine: np.ufunc, values: Array, dimension: int, dtype: Dtype) -> Array:
    """The values combined along one dimension, which the result no longer has."""
    result = work.empty_like(values[(slice(None),) * dimension + (0,)], dtype)
    work.do(combine.reduce, values, dimension, dtype, result)
    return result


def _along(pixels: Array, dimension: int, first: int, count: int, stride: int = 1) -> Array:
    """A view of `count` positions along one dimension, `stride` apart."""
    return pixels[(slice(None),) * dimension + (slice(first, first + (count - 1) * stride + 1, stride),)]


def _slide(work: Workspace, combine: np.ufunc, pixels: Array, dimension: int, axis: Axis, dtype: Dtype) -> Array:
    """Combine the taps of each window along one dimension."""
    if axis.size > FEW_TAPS and min(axis.size // axis.stride, axis.outputs) > _MANY_OVERLAPS:
        return _slide_by_doubling(work, combine, work.converted(pixels, dtype), dimension, axis)
    if axis.size > FEW_TAPS or axis.size == 1 or axis.outputs == 1:
        return _reduced(work, combine, taps(pixels, dimension, axis), dimension + 1, dtype)
    pixels = work.converted(pixels, dtype)
    return _combined(work, combine, [_along(pixels, dimension, t, axis.outputs, axis.stride) for t in range(axis.size)])


def _slide_by_doubling(work: Workspace, combine: np.ufunc, pixels: Array, dimension: int, axis: Axis) -> Array:
    """`_slide` for a long window, in a number of passes that grows with the logarithm of its size.

    Each pass turns the results of windows of one size into those of twice the size. The window itself is then put
    together from one piece for each set bit of its size.
    """
    total = None
    covered, size = 0, 1  # how many taps `total` has, and how many each element of `pixels` has
    while True:
        if axis.size & size:
            piece = _along(pixels, dimension, covered, axis.outputs, axis.stride)
            total = piece if total is None else _combined(work, combine, [total, piece])
            covered += size
            if covered == axis.size:
                return total
        count = pixels.shape[dimension] - size
        pixels = _combined(work, combine, [_along(pixels, dimension, first, count) for first in (0, size)])
        size *= 2


def _suits_flat(pixels: Array, dimension: int, axis: Axis) -> bool:
    """Whether `_slide` would run along stretches of memory that are so short that `_slide_flat` is quicker."""
    run = abs(pixels.strides[dimension]) * (axis.outputs if axis.stride == 1 else 1)
    return 1 < axis.size <= FEW_TAPS and axis.stride <= 3 and axis.outputs > 1 and run < _SHORT_RUN


def _slide_flat(
    work: Workspace, combine: np.ufunc, pixels: Array, dimensions: Shape, window: Window, dtype: Dtype
) -> Array:
    """Combine the taps at every position of the flattened image, and then pick the positions where windows start.

    That computes more values than `_slide`, but NumPy is far faster on one long run than on many short ones.
    """
    planar = channels_first(pixels)
    memory = work.contiguous(pixels.transpose(0, 3, 1, 2) if planar else pixels, dtype)
    flat, picks = memory.reshape(-1), [slice(None)] * 4
    image = empty_image(work, pixels.shape, dtype, planar)
    for dimension in dimensions:
        axis = window[dimension - 1]
        pitch = memory.strides[dimension + planar] // memory.itemsize
        length = flat.size - (axis.size - 1) * pitch
        out = image.ravel("K")[:length] if dimension == dimensions[-1] else None
        flat = _combined(work, combine, [flat[t * pitch : t * pitch + length] for t in range(axis.size)], out)
        picks[dimension] = slice(0, axis.outputs * axis.stride, axis.stride)
    return image[tuple(picks)]


def _reduce_whole(work: Workspace, combine: np.ufunc, pixels: Array, dtype: Dtype) -> Array:
    """Combine all the pixels of each channel, as global pooling does."""
    images, height, width, channels = pixels.shape
    if combine is np.add and dtype.kind == "i":
        return integer_sums(work, pixels, (1, 2), dtype)
    if channels >= height * width:  # NumPy is quick only along long runs, so put the many channels innermost
        reduced = _reduced(work, combine, work.contiguous(pixels, dtype).reshape(images, -1, channels), 1, dtype)
    else:
        reduced = _reduced(work, combine, _reduced(work, combine, pixels, 1, dtype), 1, dtype)
    return reduced[:, None, None]
