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
from . import blocks, loop
from .blocks import Block
from .job import Job, Operands, by_rows
from .pooling import window_sums
from .workers import current_tuning

FLOAT_LANES = 4
_MOST_TERMS = 1 << 18  # that a pass holds at a time
_LEAST_BLOCK = 2048  # outputs; with fewer, a sum down the columns would read short runs

TermLoader = Callable[[Block], Array]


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
            sums = _sums(terms, region, kernel.axes, FLOAT32 if earlier.dtype == FLOAT32 else INT64)
        elif kernel.add_lanes:
            sums = _by_lane(x[region], kernel.add_lanes)
        else:
            sum_type = FLOAT32 if source == FLOAT32 else kernel.sum_type
            sums = _sums(np.atleast_1d(x).__getitem__, region, kernel.axes, sum_type)
        return (window_sums(sums),)

    inputs_for_each = x.size // max(math.prod(grid), 1)
    outputs = min(max(blocks.MAX_GATHERED // max(inputs_for_each, 1), _LEAST_BLOCK), _MOST_TERMS // 2)
    return Job(kernel, load, (x,), grid, dtype, grid, block=blocks.extents(grid, min(outputs, current_tuning().block)))


def _by_lane(values: Array, add_lanes: Loop) -> Array:
    *outer, width = values.shape
    end, along_rows = width - width % FLOAT_LANES, (len(outer),)
    vectors, leftover = values[..., :end].reshape(*outer, end // FLOAT_LANES, FLOAT_LANES), values[..., end:]
    lanes = _sums(vectors.__getitem__, blocks.whole(vectors.shape), along_rows, FLOAT32)
    return _one_by_one(add_lanes(*np.moveaxis(lanes, -1, 0)), leftover, along_rows)


def _sums(terms: TermLoader, region: Block, axes: Shape, dtype: Dtype) -> Array:
    """The sums of a region's terms, which are fetched a piece at a time."""
    lengths = blocks.shape_of(region)
    total = np.zeros([1 if axis in axes else length for axis, length in enumerate(lengths)], dtype)
    every, kept = range(total.ndim), [axis for axis in range(total.ndim) if axis not in axes]
    summed = tuple(lengths[axis] for axis in axes)
    for pieces in blocks.cut(summed, blocks.extents(summed, max(_MOST_TERMS // total.size, 1))):
        along = dict(zip(axes, pieces, strict=True))
        values = terms(tuple(along.get(axis, whole) for axis, whole in enumerate(region)))
        if dtype == FLOAT32:
            total = _one_by_one(total, values, axes)
        else:  # unlike np.sum, einsum is quick along short axes too
            total += np.einsum(values.astype(dtype), every, kept).reshape(total.shape)
    return total


def _one_by_one(total: Array, values: Array, axes: Shape) -> Array:
    """NumPy sums a run of floats pairwise. It keeps their order down the columns of a matrix, and in a running sum."""
    in_order = np.moveaxis(values, axes, range(len(axes)))
    rows = np.empty((1 + values.size // total.size, total.size), FLOAT32)
    rows[0], rows[1:].reshape(in_order.shape)[...] = total.ravel(), in_order
    sums: Array = np.add.reduce(rows) if total.size >= 16 else np.add.accumulate(rows)[-1]
    return sums.reshape(total.shape)
