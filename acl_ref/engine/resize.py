"""Gathering the pixels that a resize reads, and two shortcuts that need no kernel for each element."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..caching import remembered
from ..checks import INT32, Array, Dtype
from ..geometry import TO_NHWC, Shape, as_nhwc, from_layout, in_layout
from ..kernel import unchanged
from ..sampling import ResizeKernel, Stretch, Taps
from . import loop
from .blocks import MAX_GATHERED, Block, extents, shape_of
from .job import Job, Operands, on_image
from .workers import current_tuning, shortcuts_allowed

_LONGEST_KEPT = 4096  # outputs along an axis whose taps are remembered
_BLEND_BLOCKS, _COPY_BLOCKS = 0.5, 4  # times the usual size: a blend holds many temporaries, and a copy none
_SPARE_BITS = 8  # that uint16 has beside a byte
_WORTH_A_SHORTCUT = 1 << 14  # outputs


def _taps(kernel: ResizeKernel, axis: Stretch, start: int, stop: int) -> Taps:
    indices, fraction = kernel.taps(axis, np.arange(start, stop, dtype=INT32))
    return Taps(tuple([pixels.astype(np.intp).clip(0, axis.length - 1) for pixels in indices]), fraction)


@remembered(32)
def _all_taps(kernel: ResizeKernel, axis: Stretch) -> Taps:
    return _taps(kernel, axis, 0, axis.outputs)


def taps_of(kernel: ResizeKernel, axis: Stretch, outputs: slice) -> Taps:
    if axis.outputs > _LONGEST_KEPT:
        return _taps(kernel, axis, outputs.start, outputs.stop)
    indices, fraction = _all_taps(kernel, axis)
    return Taps(tuple([pixels[outputs] for pixels in indices]), None if fraction is None else fraction[outputs])


class _Strips(NamedTuple):
    """The input under a block, with its columns gathered. They go pixel by pixel, so they go while the rows are few."""

    by_column_tap: list[Array]  # in the order of `layout`
    rows: list[Array]  # each row tap's indices within a strip
    layout: str

    def gathered(self, strip: Array, rows: Array) -> Array:
        """Indexed as NHWC."""
        return as_nhwc(strip.take(rows, TO_NHWC[self.layout][1]), self.layout)


def _strips(x: Array, block: Block, rows: Taps, columns: Taps, layout: str) -> _Strips:
    def at(ys: slice | Array, xs: slice | Array) -> Array:
        return x[block[0], ys, xs, block[3]] if layout == "NHWC" else x[block[0], block[3], ys, xs]

    (top, bottom), (left, right) = ((taps.indices[0][0], taps.indices[-1][-1]) for taps in (rows, columns))
    region, wanted = at(slice(top, bottom + 1), slice(left, right + 1)), np.array(rows.indices)
    if region.size <= MAX_GATHERED and bottom - top < 2 * wanted.size:
        return _Strips([region.take(xs - left, TO_NHWC[layout][2]) for xs in columns.indices], [*wanted - top], layout)
    # A strong reduction reads little of what lies between its taps.
    places = np.arange(wanted.size).reshape(wanted.shape)
    return _Strips([at(wanted.reshape(-1, 1), xs) for xs in columns.indices], [*places], layout)


def _across(fraction: Array, block: Block, layout: str) -> Array:
    """A value for each column, to broadcast against a block. NumPy does that faster along whole rows of memory."""
    return fraction[:, None].repeat(shape_of(block)[3] if layout == "NHWC" else 1, 1)


@remembered(32)
def _fraction_bits(kernel: ResizeKernel, axis: Stretch) -> int:
    """How many bits hold every fraction along an axis; more than are spare if no few do."""
    fraction = taps_of(kernel, axis, slice(0, min(axis.outputs, _LONGEST_KEPT))).fraction
    if fraction is None or not kernel.whole_weight or axis.outputs > _LONGEST_KEPT:
        return _SPARE_BITS + 1
    fitting = (bits for bits in range(_SPARE_BITS + 1) if not (fraction * 2**bits % kernel.whole_weight).any())
    return next(fitting, _SPARE_BITS + 1)


@remembered(32)
def _nudges(kernel: ResizeKernel, dtype: Dtype, bits: int) -> tuple[int, int]:
    """What to add before so many fractional bits are dropped, to round as the kernel does: below zero, and above."""
    assert kernel.whole_weight
    dx = (np.arange(1 << bits) * kernel.whole_weight / 2**bits).astype(type(kernel.whole_weight))
    left = np.array([[np.iinfo(dtype).min], [0]], dtype)
    rounded_up = kernel.body(left, left + 1, left, left + 1, np.zeros_like(dx), dx) > left
    below_zero, above_zero = rounded_up.sum(1).tolist()
    return below_zero, above_zero


def _in_uint16(kernel: ResizeKernel, dtype: Dtype, axes: tuple[Stretch, Stretch], layout: str) -> Callable[..., None]:
    """For bytes and a factor such as 2 or 4. The blend is then exact in 16 bits, one axis after the other."""
    row_bits, column_bits = (_fraction_bits(kernel, axis) for axis in axes)
    below_zero, above_zero = _nudges(kernel, dtype, row_bits + column_bits)
    in_memory = np.argsort(TO_NHWC[layout])

    def weight(taps: Taps, bits: int) -> Array:
        assert taps.fraction is not None and kernel.whole_weight
        return np.asarray(taps.fraction * 2**bits // kernel.whole_weight, np.int16).view(np.uint16)

    def blend(first: Array, second: Array, second_weight: Array, bits: int) -> Array:
        """It overwrites both. Negative numbers wrap, which leaves the result's 16 bits right."""
        second -= first
        second *= second_weight
        first *= np.uint16(1 << bits)
        first += second
        return first

    def fill(block: Block, out: Array, x: Array) -> None:
        rows, columns = taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2])
        strips = _strips(x, block, rows, columns, layout)
        left, right = (as_nhwc(strip.astype(np.uint16), layout) for strip in strips.by_column_tap)
        strip = blend(left, right, _across(weight(columns, column_bits), block, layout), column_bits)
        top, bottom = (strips.gathered(strip.transpose(in_memory), ys) for ys in strips.rows)
        blends = blend(top, bottom, weight(rows, row_bits)[:, None, None], row_bits)
        if below_zero != above_zero:
            blends += (blends >> 15) * np.uint16((below_zero - above_zero) % 2**16)
        blends += np.uint16(above_zero)
        blends >>= row_bits + column_bits
        out[...] = blends

    return fill


def _copying(kernel: ResizeKernel, axes: tuple[Stretch, Stretch], layout: str) -> Callable[..., None]:
    """For the nearest pixels as they are."""
    in_memory = np.argsort(TO_NHWC[layout])

    def fill(block: Block, out: Array, x: Array) -> None:
        strips = _strips(x, block, taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2]), layout)
        strip = strips.by_column_tap[0].astype(out.dtype, copy=False)
        strip.take(strips.rows[0], TO_NHWC[layout][1], out.transpose(in_memory), "clip")

    return fill


def _block(grid: Shape, layout: str, times: float = 1) -> Shape:
    return from_layout(extents(in_layout(grid, layout), math.ceil(current_tuning().block * times)), layout)


def resize(kernel: ResizeKernel, x: Array, dtype: Dtype, axes: tuple[Stretch, Stretch], layout: str) -> Job:
    def load(block: Block, x: Array) -> Operands:
        rows, columns = taps_of(kernel, axes[0], block[1]), taps_of(kernel, axes[1], block[2])
        strips = _strips(x, block, rows, columns, layout)
        corners = [strips.gathered(strip, ys) for ys in strips.rows for strip in strips.by_column_tap]
        pixels = [corner.astype(dtype, copy=False) for corner in corners]
        if rows.fraction is None or columns.fraction is None:
            return tuple(pixels)
        return *pixels, rows.fraction[:, None, None], _across(columns.fraction, block, layout)

    images, _, _, channels = from_layout(x.shape, layout)
    grid = (images, axes[0].outputs, axes[1].outputs, channels)
    job = on_image(kernel, load, x, grid, dtype, layout, _block(grid, layout, _BLEND_BLOCKS))
    if kernel.body is unchanged:
        block = _block(grid, layout, _COPY_BLOCKS)
        return job._replace(store=_copying(kernel, axes, layout), block=block, threaded=False)
    if not shortcuts_allowed() or dtype.itemsize > 1 or math.prod(grid) < _WORTH_A_SHORTCUT:
        return job
    if sum(_fraction_bits(kernel, axis) for axis in axes) > _SPARE_BITS:
        return job
    shortcut = _in_uint16(kernel, dtype, axes, layout)

    def fill(block: Block, out: Array, x: Array) -> None:
        if not shortcuts_allowed():  # the kernel's steps must really run
            loop.fill(job._replace(inputs=(x,)), block, out)
        else:
            shortcut(block, out, x)

    return job._replace(store=fill, block=_block(grid, layout), threaded=False)
