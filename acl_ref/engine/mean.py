"""Sums over whole axes, for the kernels of a mean.

A runtime may take one axis at a time. No such pass is held whole: each asks the one before it for a piece at a time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..checks import FLOAT32, INT32, INT64, Array, Dtype
from ..geometry import Shape
from ..kernel import Kernel, Loop
from ..steps import step
from . import blocks, loop
from .blocks import Block
from .job import Job, Operands, by_rows
from .workers import current_tuning

FLOAT_LANES = 4
_MOST_TERMS = 1 << 17  # that a pass holds at a time
_LEAST_BLOCK = 2048  # outputs; with fewer, a sum down the columns would read short runs

Terms = Callable[[Block], Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanKernel(Kernel):
    """Its loops take the sums over `axes`. Floats are added one by one, in the order of their indices."""

    axes: Shape
    sum_type: Dtype = INT32  # for integer inputs
    earlier: Kernel | None = None  # the pass whose results it sums, in the place of the input
    earlier_type: Dtype = INT32  # of those results
    # For a first pass along rows of floats: each lane has a running sum, this adds those, and the leftover follows.
    add_lanes: Loop | None = None


def mean(kernel: Kernel, x: Array, dtype: Dtype, shape: Shape) -> Job:
    """`shape` is the output's, with or without the axes that were summed."""
    return _pass(kernel, x, dtype, dtype)._replace(shape=shape)


def _pass(kernel: Kernel, x: Array, source: Dtype, dtype: Dtype) -> Job:
    if not isinstance(kernel, MeanKernel):
        return by_rows(kernel, dtype, source, x.shape, x)
    earlier = kernel.earlier and _pass(kernel.earlier, x, source, kernel.earlier_type)
    lengths = earlier.grid if earlier else x.shape or (1,)
    grid = tuple(1 if axis in kernel.axes else length for axis, length in enumerate(lengths))

    def load(block: Block, x: Array) -> Operands:
        region = tuple(slice(0, lengths[axis]) if axis in kernel.axes else piece for axis, piece in enumerate(block))
        if earlier:
            terms = partial(loop.run_block, earlier._replace(inputs=(x,)))
            start = np.zeros(blocks.shape_of(block), FLOAT32 if earlier.dtype == FLOAT32 else INT64)
            return (axis_sums(_added_to(start, terms, region, kernel.axes)),)
        values = np.atleast_1d(x)[region]
        if source.kind != "f":
            return (axis_sums(np.add.reduce(values, kernel.axes, kernel.sum_type, keepdims=True)),)
        return (axis_sums(_by_lane(values, kernel.add_lanes) if kernel.add_lanes else _in_order(values, kernel.axes)),)

    inputs_for_each = x.size // max(math.prod(grid), 1)
    outputs = min(max(blocks.MAX_GATHERED // max(inputs_for_each, 1), _LEAST_BLOCK), _MOST_TERMS)
    return Job(kernel, load, (x,), grid, dtype, grid, block=blocks.extents(grid, min(outputs, current_tuning().block)))


@step
def axis_sums(sums: Array) -> Array:
    """Where a model of a narrow accumulator gets at the sums."""
    return sums


def _in_order(values: Array, axes: Shape, start: Array | None = None) -> Array:
    if start is None:
        start = np.zeros([1 if axis in axes else length for axis, length in enumerate(values.shape)], FLOAT32)
    return _added_to(start, values.__getitem__, blocks.whole(values.shape), axes)


def _by_lane(values: Array, add_lanes: Loop) -> Array:
    *outer, width = values.shape
    end = width - width % FLOAT_LANES
    vectors = values[..., :end].reshape(*outer, end // FLOAT_LANES, FLOAT_LANES)
    lanes = _in_order(vectors, (len(outer),))
    return _in_order(values[..., end:], (len(outer),), add_lanes(*np.moveaxis(lanes, -1, 0)))


def _added_to(total: Array, terms: Terms, region: Block, axes: Shape) -> Array:
    """`total` plus the sums of a region's terms, which are fetched a piece at a time."""
    summed = tuple(region[axis].stop for axis in axes)
    for pieces in blocks.cut(summed, blocks.extents(summed, max(_MOST_TERMS // total.size, 1))):
        along = dict(zip(axes, pieces, strict=True))
        values = terms(tuple(along.get(axis, whole) for axis, whole in enumerate(region)))
        if total.dtype == FLOAT32:
            total = _one_by_one(total, values, axes)
        else:
            total = total + np.add.reduce(values, axes, total.dtype, keepdims=True)
    return total


def _one_by_one(total: Array, values: Array, axes: Shape) -> Array:
    """NumPy sums a run of floats pairwise. It keeps their order down the columns of a matrix, and in a running sum."""
    in_order = np.moveaxis(values, axes, range(len(axes)))
    rows = np.empty((1 + values.size // total.size, total.size), FLOAT32)
    rows[0], rows[1:].reshape(in_order.shape)[...] = total.ravel(), in_order
    sums: Array = np.add.reduce(rows) if total.size >= 16 else np.add.accumulate(rows)[-1]
    return sums.reshape(total.shape)
