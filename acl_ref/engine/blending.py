"""Two shortcuts for a bilinear resize of bytes, whose kernel rounds a blend of four stored values.

Both blend along one axis and then along the other, which takes far fewer passes than the kernel's four products.

- For a factor such as 2 or 4 the blend is exact in 16 bits. All that is left is to round it as the kernel does.
- For other factors a float32 blend is very near the kernel's own, so both round alike unless they are near a tie. The
  kernel itself then computes those few elements.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..caching import remembered
from ..checks import FLOAT32, Array, Dtype
from ..geometry import TO_NHWC, as_nhwc
from ..sampling import ResizeKernel, Stretch, Taps
from .blocks import Block
from .job import Store
from .resize_strips import LONGEST_KEPT, Strips, along_rows, strips_under, taps_of
from .workspace import Workspace

_UINT8, _UINT16 = np.dtype(np.uint8), np.dtype(np.uint16)
_SPARE_BITS = 8  # that uint16 has beside a byte, for the fraction
_ONE = 1 << _SPARE_BITS  # a quantization step, with that many fractional bits


class _Source(NamedTuple):
    """What one block of the output is blended from."""

    block: Block
    rows: Taps
    columns: Taps
    strips: Strips


def blending_store(
    kernel: ResizeKernel, dtype: Dtype, axes: tuple[Stretch, Stretch], layout: str, channels: int
) -> Store | None:
    """A store that gives the kernel's results by one of the shortcuts, or None if neither suits it."""
    if dtype.itemsize > 1 or not kernel.whole_weight:
        return None
    row_bits, column_bits = (_fraction_bits(kernel, axis) for axis in axes)
    blend: Callable[..., None]
    if row_bits + column_bits <= _SPARE_BITS and kernel.blends_exactly:
        blend = partial(_blend_exactly, kernel, row_bits, column_bits)
    elif all(abs(addend - _ONE / 2) <= 1 for addend in _rounding_addends(kernel, dtype, _SPARE_BITS)):
        blend = partial(_blend_nearly, kernel, channels)
    else:
        return None

    def store(work: Workspace, block: Block, out: Array, x: Array) -> None:
        rows, columns = taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2])
        blend(work, _Source(block, rows, columns, strips_under(work, x, block, rows, columns, layout)), out)

    return store


@remembered(32)
def _fraction_bits(kernel: ResizeKernel, axis: Stretch) -> int:
    """How many bits hold every fraction along an axis. If the spare bits do not, it is one more than those."""
    fraction = taps_of(kernel, axis, slice(0, min(axis.outputs, LONGEST_KEPT))).fraction
    if fraction is None or axis.outputs > LONGEST_KEPT:
        return _SPARE_BITS + 1
    fitting = (bits for bits in range(_SPARE_BITS + 1) if not (fraction * 2**bits % kernel.whole_weight).any())
    return next(fitting, _SPARE_BITS + 1)


@remembered(32)
def _rounding_addends(kernel: ResizeKernel, dtype: Dtype, bits: int) -> list[int]:
    """What to add before so many fractional bits are dropped, to round as the kernel does: below zero, and above."""
    assert kernel.whole_weight
    dx = (np.arange(1 << bits) * kernel.whole_weight / 2**bits).astype(type(kernel.whole_weight))
    left = np.array([[np.iinfo(dtype).min], [0]], dtype)
    rounded_up = kernel.body(left, left + 1, left, left + 1, np.zeros_like(dx), dx) > left
    return [int(count) for count in rounded_up.sum(1)]


def _mix(work: Workspace, first: Array, second: Array, weight: Array, whole: int) -> None:
    """Overwrite `first` with first * whole + (second - first) * weight. `second` is overwritten too."""
    work.do(np.subtract, second, first, second)
    work.do(np.multiply, second, weight, second)
    if whole != 1:
        work.do(np.multiply, first, first.dtype.type(whole), first)
    work.do(np.add, first, second, first)


def _blends(work: Workspace, kernel: ResizeKernel, source: _Source, wholes: tuple[int, int], dtype: Dtype) -> Array:
    """A block's blends in `dtype`. `wholes` is what a whole row and a whole column weigh, so they scale the result."""
    strips, layout = source.strips, source.strips.layout
    left, right = (work.converted(strip, dtype) for strip in strips.by_column_tap)
    across = along_rows(_weights(kernel, source.columns, wholes[1], dtype), source.block, layout)
    _mix(work, as_nhwc(left, layout), as_nhwc(right, layout), across, wholes[1])
    top, bottom = (strips.at_rows(work, left, rows) for rows in strips.rows)
    _mix(work, top, bottom, _weights(kernel, source.rows, wholes[0], dtype)[:, None, None], wholes[0])
    return top


def _weights(kernel: ResizeKernel, taps: Taps, whole: int, dtype: Dtype) -> Array:
    """The weights of the second tap along an axis, if a whole pixel weighs `whole`."""
    assert taps.fraction is not None and kernel.whole_weight
    weights: Array = taps.fraction * whole / kernel.whole_weight
    # In uint16, negative weights and values wrap, which leaves the 16 bits of the result right.
    return weights.astype(np.int16).view(dtype) if dtype == _UINT16 else weights.astype(dtype)


def _blend_exactly(
    kernel: ResizeKernel, row_bits: int, column_bits: int, work: Workspace, source: _Source, out: Array
) -> None:
    """Store a block whose fractions have so few bits that uint16 holds each blend exactly."""
    blends = _blends(work, kernel, source, (1 << row_bits, 1 << column_bits), _UINT16)
    below_zero, above_zero = _rounding_addends(kernel, out.dtype, row_bits + column_bits)
    if below_zero != above_zero:
        work.do(np.right_shift, blends, np.uint16(15), is_negative := work.empty_like(blends, _UINT16))
        work.do(np.multiply, is_negative, np.uint16((below_zero - above_zero) % 2**16), is_negative)
        work.do(np.add, blends, is_negative, blends)
    work.do(np.add, blends, np.uint16(above_zero), blends)
    work.do(np.right_shift, blends, np.uint16(row_bits + column_bits), blends)
    work.copy(out, blends)


def _blend_nearly(kernel: ResizeKernel, channels: int, work: Workspace, source: _Source, out: Array) -> None:
    """Store a block from float32 blends, and let the kernel decide each element that is within 1/512 of a tie.

    Rounding errors move either blend by less than a tenth of that distance.
    """
    blends = _blends(work, kernel, source, (1, _ONE), FLOAT32)
    lowest = int(np.iinfo(out.dtype).min)
    work.do(np.add, blends, np.float32(_ONE / 2 + 0.5 - lowest * _ONE), blends)
    fixed_point = work.converted(blends, _UINT16)  # its high byte is the result, and its low byte is 0 near a tie
    in_memory = np.argsort(TO_NHWC[source.strips.layout])
    low_bytes = work.converted(fixed_point, _UINT8).transpose(in_memory)
    work.do(np.right_shift, fixed_point, np.uint16(_SPARE_BITS), fixed_point)
    if lowest:
        work.do(np.add, fixed_point, np.uint16(lowest % 2**16), fixed_point)
    work.copy(out, fixed_point)
    work.do(_redo_near_ties, kernel, channels, source, low_bytes, out.transpose(in_memory))


def _redo_near_ties(kernel: ResizeKernel, channels: int, source: _Source, low_bytes: Array, out: Array) -> None:
    """Run the kernel on the elements whose low byte is 0. Both arrays have their axes in the order of the layout."""
    places, strips = np.flatnonzero(low_bytes == 0), source.strips
    row_axis, column_axis, channel_axis = TO_NHWC[strips.layout][1:]
    height, row_size = out.shape[row_axis], math.prod(out.shape[row_axis + 1 :])

    def index_along(axis: int) -> Array:
        outer = places // math.prod(out.shape[axis + 1 :])
        return np.asarray(outer - outer // out.shape[axis] * out.shape[axis])  # NumPy's % is several times slower

    # The strips are laid out like the output, but have another number of rows in each plane.
    row, plane = index_along(row_axis), places // (height * row_size)
    strip_height = strips.by_column_tap[0].shape[row_axis]
    in_first_row = places + (plane * (strip_height - height) - row) * row_size
    in_strip = [in_first_row + (rows * row_size)[row] for rows in strips.rows]
    operands: list[Array] = [strip.take(at) for at in in_strip for strip in strips.by_column_tap]
    operands.append(np.asarray(source.rows.fraction)[row])
    operands.append(np.asarray(source.columns.fraction)[index_along(column_axis)])

    body, *later_loops = kernel.spans(channels)
    results = body.loop(*operands)
    for span in later_loops:
        if span.first < span.end:
            own = np.flatnonzero(index_along(channel_axis) + source.block[3].start >= span.first)
            results[own] = span.loop(*[operand[own] for operand in operands])
    out.put(places, results)
