"""Softmax along the last axis: each row's maximum, its exponentials, and their sum in the kernel's own order."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..checks import Array, Dtype
from ..kernel import SoftmaxKernel
from . import blocks, tables
from .blocks import Block
from .job import Job, Operands
from .workers import MAX_BLOCK
from .workspace import DIRECT


def _sum_in_order(running: Array | None, terms: Array, axis: int) -> Array:
    """running + terms[0] + terms[1] + ..., strictly from the left. `np.sum` would add in pairs."""
    last = terms.ndim - 1
    terms = terms.transpose((last, *range(last)) if axis == -1 else (last - 1, *range(last - 1), last))
    DIRECT.copy(copy := np.empty(terms.shape, terms.dtype), terms)
    if running is not None:
        copy[0] += running
    # NumPy adds the rows of a matrix in order. But it would add a single column in pairs, so that is accumulated.
    total: Array = (
        np.add.reduce(copy, 0, copy.dtype) if copy[0].size > 1 else np.add.accumulate(copy, 0, copy.dtype)[-1]
    )
    return total


def _row_maxima(rows: Array) -> Array:
    """The maximum of each row, as a column. Many short rows are quicker to compare across than along."""
    if rows.shape[-1] > 32 or rows.size < 2048:
        return np.maximum.reduce(rows, -1, keepdims=True)
    return np.asarray(np.moveaxis(rows, -1, 0).copy().max(0))[..., None]


def _row_totals(kernel: SoftmaxKernel, exponentials: Callable[[int, int], Array], width: int) -> Array:
    """The sum of each row, as a column, added in the kernel's order. `exponentials` takes a range of columns."""
    sums = None
    for start in range(0, kernel.vectors_end, MAX_BLOCK):
        terms = kernel.term(exponentials(start, min(start + MAX_BLOCK, kernel.vectors_end)))
        vectors = terms.reshape(*terms.shape[:-1], -1, kernel.exponential.lanes)
        if kernel.order == "by lane":
            sums = _sum_in_order(sums, vectors, -2)
        elif kernel.order == "by vector":
            sums = _sum_in_order(sums, _sum_in_order(None, vectors, -1), -1)
        else:
            sums = terms.sum(-1, terms.dtype) + (0 if sums is None else sums)
    if sums is not None and kernel.add_lanes:
        sums = kernel.add_lanes(sums)
    if kernel.vectors_end < width:
        sums = _sum_in_order(sums, kernel.term(exponentials(kernel.vectors_end, width)), -1)
    return np.asarray(sums)[..., None]


def softmax(kernel: SoftmaxKernel, x: Array, source: Dtype, dtype: Dtype) -> Job:
    """The job of a softmax that reads `x` as `source`. It loads each element's exponential, and its row's total."""
    width, split = x.shape[-1], kernel.vectors_end
    distance_type = np.dtype(f"u{source.itemsize}")
    types = (distance_type,) if kernel.takes_distance else (source, source)

    def exponentials(rows: Array, maxima: Array, start: int, stop: int) -> Array:
        loops = tables.of_every_value(DIRECT, kernel.exponential, types, x.size)
        leftover, values = loops.leftover or loops.body, rows[..., start:stop].astype(source, copy=False)
        first, *others = ((maxima - values).view(distance_type),) if kernel.takes_distance else (values, maxima)
        result = (leftover if start >= split else loops.body)(first, *others)
        if start < split < stop:
            result[..., split - start :] = leftover(first[..., split - start :], *others)
        return result

    def load_whole_rows(block: Block, x: Array) -> Operands:
        rows = x[block[:-1]]
        every = exponentials(rows, _row_maxima(rows).astype(source, copy=False), 0, width)
        totals = _row_totals(kernel, lambda first, end: every[..., first:end], width)
        return every[..., block[-1]], totals

    def with_maxima_and_totals(x: Array) -> tuple[Array, ...]:
        """The first pass over rows that are too long for one block."""
        maxima, totals = _row_maxima(x).astype(source), []
        for row in np.ndindex(x.shape[:-1]):
            totals.append(_row_totals(kernel, partial(exponentials, x[row], maxima[row]), width))
        return x, maxima, np.reshape(totals, maxima.shape)

    def load_part_of_a_row(block: Block, x: Array, maxima: Array, totals: Array) -> Operands:
        row = block[:-1]
        return exponentials(x[row], maxima[row], block[-1].start, block[-1].stop), totals[row]

    if width > MAX_BLOCK:
        return Job(kernel, load_part_of_a_row, (x,), x.shape, dtype, x.shape, first_pass=with_maxima_and_totals)
    block = blocks.extents(x.shape, max(blocks.block_elements(x.size), width))
    return Job(kernel, load_whole_rows, (x,), x.shape, dtype, x.shape, block=block)
