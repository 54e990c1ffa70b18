"""The pixels that a block of a resize reads. Blocks are indexed as NHWC, whatever the layout.

A *tap* is an input row or column that an output reads: one along each axis for "nearest", and two for "bilinear".
"""

from typing import NamedTuple

import numpy as np

from ..caching import remembered
from ..checks import INT32, Array
from ..geometry import TO_NHWC, as_nhwc, in_layout
from ..sampling import ResizeKernel, Stretch, Taps
from .blocks import MAX_GATHERED, Block, shape_of
from .workspace import Workspace

LONGEST_KEPT = 4096  # outputs along an axis whose taps are remembered


def _taps(kernel: ResizeKernel, axis: Stretch, start: int, stop: int) -> Taps:
    """The input pixels that the outputs from `start` to `stop` read along an axis, moved inside the image."""
    indices, fraction = kernel.taps(axis, np.arange(start, stop, dtype=INT32))
    return Taps(tuple([pixels.astype(np.intp).clip(0, axis.length - 1) for pixels in indices]), fraction)


@remembered(32)
def _all_taps(kernel: ResizeKernel, axis: Stretch) -> Taps:
    """The input pixels that every output reads along an axis."""
    return _taps(kernel, axis, 0, axis.outputs)


def taps_of(kernel: ResizeKernel, axis: Stretch, outputs: slice) -> Taps:
    """The taps of some outputs along an axis. An index outside the image is moved to its edge."""
    if axis.outputs > LONGEST_KEPT:
        return _taps(kernel, axis, outputs.start, outputs.stop)
    indices, fraction = _all_taps(kernel, axis)
    return Taps(tuple([pixels[outputs] for pixels in indices]), None if fraction is None else fraction[outputs])


class Strips(NamedTuple):
    """The input rows under a block, with the columns of each output already gathered.

    Columns are gathered pixel by pixel, which is slow. So that is done first, while there are still few rows.
    """

    by_column_tap: list[Array]  # each is contiguous, with its axes in the order of `layout`
    rows: list[Array]  # for each row tap, where each output row finds it in a strip
    layout: str

    def at_rows(self, work: Workspace, strip: Array, rows: Array) -> Array:
        """These rows of a strip, or of an array like one, indexed as NHWC."""
        return as_nhwc(_taken(work, strip, rows, TO_NHWC[self.layout][1]), self.layout)


def _taken(work: Workspace, array: Array, indices: Array, axis: int) -> Array:
    """`array.take(indices, axis)`."""
    result = work.empty((*array.shape[:axis], len(indices), *array.shape[axis + 1 :]), array.dtype)
    work.do(array.take, indices, axis, result, "clip")
    return result


def strips_under(work: Workspace, x: Array, block: Block, rows: Taps, columns: Taps, layout: str) -> Strips:
    """Gather the strips that a block with these taps reads from the image `x`."""

    def at(ys: slice | Array, xs: slice | Array) -> Array:
        return x[block[0], ys, xs, block[3]] if layout == "NHWC" else x[block[0], block[3], ys, xs]

    (top, bottom), (left, right) = ((taps.indices[0][0], taps.indices[-1][-1]) for taps in (rows, columns))
    region, wanted = at(slice(top, bottom + 1), slice(left, right + 1)), np.array(rows.indices)
    if region.size <= MAX_GATHERED and bottom - top < 2 * wanted.size:
        strips = [_taken(work, region, xs - left, TO_NHWC[layout][2]) for xs in columns.indices]
        return Strips(strips, [*wanted - top], layout)

    # A strong reduction reads little of what lies between its taps, so each row tap gets a row of its own.
    def pick(xs: Array) -> Array:
        return np.ascontiguousarray(at(wanted.reshape(-1, 1), xs))

    images, _, width, channels = shape_of(block)
    shape = in_layout((images, wanted.size, width, channels), layout)
    strips = [work.computed(shape, x.dtype, pick, xs) for xs in columns.indices]
    return Strips(strips, [*np.arange(wanted.size).reshape(wanted.shape)], layout)


def along_rows(by_column: Array, block: Block, layout: str) -> Array:
    """A value for each column, shaped to broadcast against a block. It is repeated, since long rows are faster."""
    return by_column[:, None].repeat(shape_of(block)[3] if layout == "NHWC" else 1, 1)
