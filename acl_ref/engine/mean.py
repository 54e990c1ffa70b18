"""Sums over whole axes, for the kernels of a mean.

A runtime may reduce one axis at a time, and round after each. Each such reduction is a *pass*. The result of an early
pass is never held whole: a pass asks the one before it for a piece at a time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checks import FLOAT32, INT32, INT64, Array, Dtype
from ..geometry import Shape
from ..kernel import Kernel, Loop
from . import blocks, loop
from .blocks import Block
from .integer_sums import integer_sums
from .job import Job, Operands, by_rows
from .pooling import window_sums
from .workers import current_tuning
from .workspace import DIRECT, Recordable, Workspace

FLOAT_LANES = 4
_MOST_TERMS = 1 << 18  # that a pass holds at a time
_LEAST_BLOCK = 2048  # outputs. With fewer, a sum down the columns would read short stretches of memory.

TermLoader = Callable[[Workspace, Block], Array]  # gives a piece of the values that are summed


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanKernel(Kernel):
    """One pass of a mean. Its loops take the sums over `axes`. Floats are added one by one, in order of their index."""

    axes: Shape
    sum_type: Dtype = INT32  # for integer inputs
    earlier: Kernel | None = None  # the pass whose results it sums, in the place of the input
    earlier_type: Dtype = INT32  # of those results
    # Only for a first pass along rows of floats, in which each lane has a running sum of its own. This loop adds the
    # lanes' sums, and the leftover elements are then added to that.
    add_lanes: Loop | None = None


def mean(kernel: Kernel, x: Array, dtype: Dtype, shape: Shape) -> Job:
    """The job of a mean. `shape` is the output's, with or without the axes that are summed."""
    return _pass(kernel, x, dtype, dtype)._replace(shape=shape)


def _pass(kernel: Kernel, x: Array, source: Dtype, dtype: Dtype) -> Job:
    """The job of one pass, which includes all the passes before it. It reads `x` as `source`, and gives `dtype`."""
    if not isinstance(kernel, MeanKernel):
        return by_rows(kernel, dtype, source, x.shape, x)
    earlier = kernel.earlier and _pass(kernel.earlier, x, source, kernel.earlier_type)
    lengths = earlier.grid if earlier else x.shape or (1,)
    grid = tuple(1 if axis in kernel.axes else length for axis, length in enumerate(lengths))
    are_floats = (earlier.dtype if earlier else source) == FLOAT32

    def load(work: Workspace, block: Block, x: Array) -> Operands:
        def terms(own: Workspace, piece: Block) -> Array:
            return loop.run_block(earlier._replace(inputs=(x,)), piece, own) if earlier else np.atleast_1d(x)[piece]

        region = tuple(slice(0, lengths[axis]) if axis in kernel.axes else piece for axis, piece in enumerate(block))
        if kernel.add_lanes and not earlier:
            sums = work.computed(blocks.shape_of(block), FLOAT32, _float_sums_by_lane, x[region], kernel.add_lanes)
        elif are_floats:
            sums = work.computed(blocks.shape_of(block), FLOAT32, _float_sums, terms, region, kernel.axes)
        else:
            sums = _integer_sums(work, terms, region, kernel.axes, INT64 if earlier else kernel.sum_type)
        return (window_sums(sums),)

    inputs_for_each = x.size // max(math.prod(grid), 1)
    outputs = min(max(blocks.MAX_GATHERED // max(inputs_for_each, 1), _LEAST_BLOCK), _MOST_TERMS // 2)
    block = blocks.extents(grid, min(outputs, current_tuning().block))
    return Job(kernel, Recordable(load), (x,), grid, dtype, grid, block=block)


def _shape_of_sums(region: Block, axes: Shape) -> Shape:
    """The shape of a region after summing it over `axes`, which stay with length 1."""
    return tuple(1 if axis in axes else length for axis, length in enumerate(blocks.shape_of(region)))


def _pieces(region: Block, axes: Shape) -> list[Block]:
    """A region cut along the summed axes, into pieces of few enough terms to hold."""
    summed = tuple(region[axis].stop for axis in axes)
    most = max(_MOST_TERMS // math.prod(_shape_of_sums(region, axes)), 1)
    cuts = (dict(zip(axes, cut, strict=True)) for cut in blocks.cut(summed, blocks.extents(summed, most)))
    return [tuple(along.get(axis, whole) for axis, whole in enumerate(region)) for along in cuts]


def _integer_sums(work: Workspace, terms: TermLoader, region: Block, axes: Shape, dtype: Dtype) -> Array:
    """The exact sums of a region's terms over `axes`, loading a large region piece by piece."""
    pieces = _pieces(region, axes)
    if len(pieces) == 1:
        return integer_sums(work, terms(work, region), axes, dtype)
    work.copy(total := work.empty(_shape_of_sums(region, axes), dtype), 0)

    def add(own: Workspace, piece: Block) -> None:
        own.do(np.add, total, integer_sums(own, terms(own, piece), axes, dtype), total)

    work.for_each(add, pieces, threads=1)
    return total


def _float_sums(terms: TermLoader, region: Block, axes: Shape) -> Array:
    """The float32 sums of a region's terms over `axes`, added one by one in the order of their indices."""
    total = np.zeros(_shape_of_sums(region, axes), FLOAT32)
    for piece in _pieces(region, axes):
        total = _added_in_order(total, terms(DIRECT, piece), axes)
    return total


def _float_sums_by_lane(values: Array, add_lanes: Loop) -> Array:
    """The sums along the last axis, as vector code adds them: see `MeanKernel.add_lanes`."""
    *outer, width = values.shape
    end, along_rows = width - width % FLOAT_LANES, (len(outer),)
    vectors, leftover = values[..., :end].reshape(*outer, end // FLOAT_LANES, FLOAT_LANES), values[..., end:]
    lanes = _float_sums(lambda _, piece: vectors[piece], blocks.whole(vectors.shape), along_rows)
    return _added_in_order(add_lanes(*np.moveaxis(lanes, -1, 0)), leftover, along_rows)


def _added_in_order(total: Array, values: Array, axes: Shape) -> Array:
    """`total` plus the values along `axes`, added one by one in float32.

    NumPy would add a run of floats in pairs. It keeps their order only down the columns of a matrix, and in a
    running sum.
    """
    in_order = np.moveaxis(values, axes, range(len(axes)))
    rows = np.empty((1 + values.size // total.size, total.size), FLOAT32)
    rows[0], rows[1:].reshape(in_order.shape)[...] = total.ravel(), in_order
    sums: Array = np.add.reduce(rows) if total.size >= 16 else np.add.accumulate(rows)[-1]
    return sums.reshape(total.shape)
