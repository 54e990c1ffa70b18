"""Softmax along the last axis. Float sums depend on their order, so each back end's order is kept.

Every loop takes (exponential, total): an element's exp(beta * (x - max)), and the sum of those over its row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import scalar
from ..blocks import Block, copy_runs
from ..checks import Array, Dtype
from ..formats import Quant
from ..lanes import LANES, Job, Kernel, Loop
from ..neon import FLOAT32, vcvtn, vfma, vmul
from ..steps import implementation, step
from ..tables import by_bytes, by_two, every_value
from ..workers import MAX_BLOCK
from . import exponentials

_STEPS = np.float32(256)  # the output's scale is 1/256


class Softmax(NamedTuple):
    """A kernel with what it needs of a row."""

    kernel: Kernel
    lanes: int
    vectors_end: int  # where the scalar part of a row starts
    exponentials: Callable[[Array, Array, bool], Array]  # (values, their rows' maxima, in the scalar part?)
    add_vectors: Callable[[Array | None, Array], Array]  # (running sums, exponentials as (..., vectors, lanes))
    fold: Callable[[Array], Array]  # running sums to one total a row


def _in_order(running: Array | None, terms: Array, axis: int) -> Array:
    """running + terms[0] + terms[1] + ..., strictly from the left. `np.sum` would add in pairs."""
    last = terms.ndim - 1
    terms = terms.transpose((last, *range(last)) if axis == -1 else (last - 1, *range(last - 1), last))
    copy_runs(copy := np.empty(terms.shape, FLOAT32), terms)
    if running is not None:
        copy[0] += running
    # Across rows of memory NumPy adds in order; a single column would be the axis that it pairs up.
    total: Array = np.add.reduce(copy) if copy[0].size > 1 else np.add.accumulate(copy)[-1]
    return total


def _neon_tables(scale: np.float32, beta: np.float32) -> tuple[Array, Array]:
    """An 8-bit value is at most 255 below its row's maximum, so each exponential is computed once."""
    exponents = np.arange(256, dtype=FLOAT32) * np.maximum(-beta * scale, np.float32(-1000))
    return exponentials.vexp(exponents), exponentials.expf(exponents)


@step
def lane_distance(peaks: Array, values: Array) -> Array:
    """How far values are below their row's maximum. That can be 255 even for int8, so the result is unsigned."""
    distance: Array = peaks - values
    return distance.view(np.uint8)


def on_neon(narrow: Loop, source: Quant, beta: np.float32, width: int) -> Softmax:
    tables, dtype, lowest = _neon_tables(source.scale, beta), source.data_type.dtype, np.float32(source.data_type.min)

    def look_up(values: Array, peaks: Array, is_scalar: bool) -> Array:
        below = (peaks - values).view(np.uint8) if is_scalar else lane_distance(peaks, values)
        return by_bytes(tables[is_scalar], below)

    def fold(lanes: Array) -> Array:
        """The four registers are added in pairs, and then the four lanes of that sum."""
        halves = lanes.reshape(-1, 2, 2, 2, 2).transpose(2, 1, 4, 3, 0).copy()  # by the bits of the lane number
        for _ in range(4):
            halves = halves[0] + halves[1]
        return halves.reshape(lanes.shape[:-1])

    def body(exponential: Array, total: Array) -> Array:
        factor = scalar.divide(_STEPS, total)
        return narrow(vcvtn(vfma(lowest, exponential, factor) if lowest else vmul(exponential, factor)), dtype)

    def leftover(exponential: Array, total: Array) -> Array:
        factor = scalar.divide(_STEPS, total)
        s = scalar.fma(lowest, exponential, factor) if lowest else scalar.multiply(exponential, factor)
        return scalar.saturate(scalar.round_by_half(s), dtype)

    kernel = Kernel("softmax", body, leftover)
    return Softmax(kernel, LANES, width - width % LANES, look_up, lambda sums, terms: _in_order(sums, terms, -2), fold)


def on_opencl(source: Quant, beta: np.float32, width: int) -> Softmax:
    fma, offset, out = implementation(vfma), np.float32(source.offset), source.data_type
    by_maximum: tuple[dict[int, Array], ...] = {}, {}  # tables for the vectors and for the scalar part

    def compute(values: Array, peaks: Array, is_scalar: bool) -> Array:
        start = fma(-offset * source.scale * beta, (peaks.astype(FLOAT32) - offset) * source.scale, -beta)
        exp = exponentials.scalar_exp if is_scalar else exponentials.exp
        return exp(fma(start, values.astype(FLOAT32) * source.scale, beta))

    def look_up(values: Array, peaks: Array, is_scalar: bool) -> Array:
        present = np.flatnonzero(np.bincount(peaks.view(np.uint8).ravel()))
        if values.size < 256 * present.size:
            return compute(values, peaks, is_scalar)
        tables = by_maximum[is_scalar]
        every, table = every_value(out.dtype), np.empty((256, 256), FLOAT32)
        if missing := [peak for peak in present.tolist() if peak not in tables]:
            tables.update(zip(missing, compute(every, every[missing, None], is_scalar), strict=True))
        table[present] = [tables[peak] for peak in present.tolist()]
        return by_two(table, peaks, values)

    def add_vectors(sums: Array | None, terms: Array) -> Array:
        return _in_order(sums, _in_order(None, terms, -1), -1)

    def work_item(exponential: Array, total: Array) -> Array:
        steps = scalar.round_even(scalar.divide(exponential, total / _STEPS))
        return scalar.add_saturate(steps, out.min, out.dtype)

    # Short rows get shorter vectors. The last vector of a row always goes to the scalar loop, even a whole one.
    lanes = LANES if width >= LANES else 8 if width >= 8 else 4
    vectors_end = max(width - 1, 0) // lanes * lanes
    return Softmax(Kernel("softmax", work_item, lanes=1), lanes, vectors_end, look_up, add_vectors, lambda sums: sums)


def of_floats(dtype: Dtype, source: None, beta: np.float32, width: int) -> Softmax:
    def compute(values: Array, peaks: Array, is_scalar: bool) -> Array:
        return exponentials.exact_exp(np.subtract(values, peaks, dtype=FLOAT32) * beta)

    def add_vectors(sums: Array | None, terms: Array) -> Array:
        return terms[..., 0].sum(-1) + (0 if sums is None else sums)  # type: ignore[no-any-return]

    def element(exponential: Array, total: Array) -> Array:
        share = scalar.divide(exponential, total)
        return share if dtype == FLOAT32 else scalar.to_float(share, dtype)

    return Softmax(Kernel("float softmax", element, lanes=1), 1, width, compute, add_vectors, lambda sums: sums)


def _row_maxima(rows: Array) -> Array:
    if rows.shape[-1] > 32 or rows.size < 2048:
        return np.maximum.reduce(rows, -1, keepdims=True)
    return np.moveaxis(rows, -1, 0).copy().max(0)[..., None]  # type: ignore[no-any-return]


def softmax(plan: Softmax, x: Array, dtype: Dtype) -> Job:
    width, split = x.shape[-1], plan.vectors_end
    long_rows: dict[tuple[int, ...], tuple[Array, Array]] = {}  # maxima and totals of rows that span several blocks

    def exponentials_of(rows: Array, peaks: Array, start: int, stop: int) -> Array:
        values = rows[..., start:stop].astype(dtype, copy=False)
        result = plan.exponentials(values, peaks, start >= split)
        if start < split < stop:
            result[..., split - start :] = plan.exponentials(values[..., split - start :], peaks, True)
        return result

    def totals(piece: Callable[[int, int], Array]) -> Array:
        sums = None
        for start in range(0, split, MAX_BLOCK):
            terms = piece(start, min(start + MAX_BLOCK, split))
            sums = plan.add_vectors(sums, terms.reshape(*terms.shape[:-1], -1, plan.lanes))
        total = None if sums is None else plan.fold(sums)
        return np.asarray(_in_order(total, piece(split, width), -1) if split < width else total)[..., None]

    def load(block: Block) -> tuple[Any, ...]:
        rows, start, stop = x[block[:-1]], block[-1].start, block[-1].stop
        if stop - start == width:
            every = exponentials_of(rows, _row_maxima(rows).astype(dtype, copy=False), 0, width)
            return every, totals(lambda first, end: every[..., first:end])
        key = tuple([piece.start for piece in block[:-1]])
        if key not in long_rows:
            maxima = _row_maxima(rows).astype(dtype)
            long_rows[key] = maxima, totals(lambda first, end: exponentials_of(rows, maxima, first, end))
        peaks, total = long_rows[key]
        return exponentials_of(rows, peaks, start, stop), total

    return Job(plan.kernel, load, x.shape, dtype, x.shape)
