"""A straight line for each channel that stands in for an output stage.

A monotonic stage is a staircase. Where all its steps lie on a line, floor(sum * slope + intercept) gives the same
results in four passes, where the instructions take fifteen. The line is fitted to the kernel's own results, and is used
only once it is shown to equal them for every int32.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ..caching import remembered
from ..checks import FLOAT32, FLOAT64, INT32, INT32_MAX, INT32_MIN, Array, Dtype, Value
from ..kernel import Kernel, Loop
from . import blocks
from .blocks import Block

_BESIDE_A_STEP = np.arange(-2, 2, dtype=INT32)  # rounding twice moves a step by at most one from where it would be
_SAMPLES_AT_A_TIME = 1 << 16
_MOST_REDONE = 0.25  # the share of channels that may need float64, before all get it


class Line(NamedTuple):
    """Each field has a value for each channel. Results are counted from the output type's lowest value."""

    slope: Array
    intercept: Array
    jump: Array | None  # added above 0 and subtracted below, where ties go away from zero

    def each(self, change: Callable[[Array], Array]) -> "Line":
        return Line(change(self.slope), change(self.intercept), None if self.jump is None else change(self.jump))

    def heights(self, sums: Array, low: int, high: int) -> Array:
        """The results, before they are rounded down. `sums` are floats of the line's type, and are overwritten."""
        real = sums.dtype.type
        jumps = None if self.jump is None else sums.clip(real(-1), real(1)) * self.jump
        sums *= self.slope
        if jumps is not None:
            sums += jumps
        sums += self.intercept
        return sums.clip(real(low), real(high), sums)


class Lines(NamedTuple):
    single: Line | None  # in float32, which is twice as quick
    double: Line
    needs_double: Array  # for each channel
    low: int
    high: int


def sample_count(kernel: Kernel, dtype: Dtype) -> int:
    """How many results fitting takes, at most."""
    return _channels(kernel) * _BESIDE_A_STEP.size << 8 * dtype.itemsize


def _channels(kernel: Kernel) -> int:
    return max(map(np.size, kernel.constants.values()), default=1)


def _likely_slope(constants: Mapping[str, Value]) -> Array:
    """It only says where to look for the steps, so a wrong one costs speed and nothing else."""
    factor, *others = (np.asarray(value, FLOAT64) for value in constants.values())
    return np.asarray(factor * 0.5 ** (31 + others[0]) if others else factor)


class _Steps(NamedTuple):
    """For each result above the lowest (rows) and each channel: the first sum that reaches it, and the one before.

    Where either is outside int32, it is infinite.
    """

    results: Array  # a column
    first: Array
    before: Array


def _steps(results_of: Callable[[Array], Array], slope: Array, at_zero: int, low: int, high: int) -> _Steps | None:
    """None if a step is not where the slope puts it."""
    results = np.arange(low + 1, high + 1)[:, None]
    likely = np.ceil((results - 0.5 - at_zero) / slope).clip(INT32_MIN + 2, INT32_MAX - 1)
    beside = likely.astype(INT32) + _BESIDE_A_STEP[:, None, None]
    short = (results_of(beside) < results).sum(0, np.int8)  # how many of those fall short
    first = likely + _BESIDE_A_STEP[0] + short
    none_short, all_short = short == 0, short == _BESIDE_A_STEP.size
    if (none_short & (first != INT32_MIN) | all_short & (first != INT32_MAX + 1)).any():
        return None
    return _Steps(results, np.where(all_short, np.inf, first), np.where(none_short, -np.inf, first - 1))


def _fit(steps: _Steps, slope: Array, at_zero: int, low: int, high: int) -> tuple[Line, Array]:
    """The line, in the type of `slope`, that best parts the two sides of each step; and on which channels it does.

    It rises, as the kernel does. So on those channels the two give the same result for every sum.
    """
    first, before = steps.first.astype(slope.dtype), steps.before.astype(slope.dtype)
    least, most = steps.results - first * slope, steps.results - before * slope  # each step's limits on the intercept

    def limits(side: slice) -> tuple[Array, Array]:
        return np.fmax.reduce(least[side], initial=-np.inf), np.fmin.reduce(most[side], initial=np.inf)

    def middle(lowest: Array, highest: Array) -> Array:
        return np.asarray((np.maximum(lowest, highest - 1) + np.minimum(highest, lowest + 1)) / 2)

    lowest, highest = limits(slice(None))
    above, below = middle(*limits(slice(at_zero - low, None))), middle(*limits(slice(at_zero - low)))
    is_bent = (lowest >= highest) & (above > below) & np.isfinite(above - below)
    intercept = np.where(is_bent, (above + below) / 2, np.nan_to_num(middle(lowest, highest))).astype(slope.dtype)
    line = Line(
        slope, intercept, np.where(is_bent, (above - below) / 2, 0).astype(slope.dtype) if is_bent.any() else None
    )
    reaches = np.isinf(first) | (line.heights(first, low, high) >= steps.results)
    falls_short = np.isinf(before) | (line.heights(before, low, high) < steps.results)
    return line, (reaches & falls_short).all(0)


def _joined(lines: list[Line]) -> Line:
    jump = np.concatenate([np.zeros_like(line.slope) if line.jump is None else line.jump for line in lines])
    slope, intercept = (
        np.concatenate([line.slope for line in lines]),
        np.concatenate([line.intercept for line in lines]),
    )
    return Line(slope, intercept, jump if jump.any() else None)


@remembered(256)
def fitted(kernel: Kernel, dtype: Dtype) -> Lines | None:
    """None unless every loop of the kernel follows one rising line on each channel."""
    channels, lowest = _channels(kernel), np.iinfo(dtype).min
    slopes = np.broadcast_to(_likely_slope(kernel.constants), channels)
    loops = [span.loop for span in kernel.spans(0)]

    def results_of(loop: Loop, part: slice, sums: Array) -> Array:
        constants = [blocks.part(constant, (part,)) for constant in kernel.constants.values()]
        return loop(sums, *constants).astype(INT32) - lowest

    landmarks = np.array([[INT32_MIN], [0], [INT32_MAX]], INT32).repeat(channels, 1)
    bottom, at_zeros, top = np.concatenate([results_of(loop, slice(None), landmarks) for loop in loops], 1)
    low, at_zero, high = int(bottom.min()), int(at_zeros[0]), int(top.max())
    if slopes.min() < 0 or (bottom > top).any():
        return None
    singles, doubles = [], []
    at_a_time = max(_SAMPLES_AT_A_TIME // (_BESIDE_A_STEP.size * (high - low + 1)), 1)
    for part in (slice(first, first + at_a_time) for first in range(0, channels, at_a_time)):
        steps, *others = (_steps(partial(results_of, loop, part), slopes[part], at_zero, low, high) for loop in loops)
        if steps is None or not all(other and np.array_equal(other.first, steps.first) for other in others):
            return None
        doubles.append(_fit(steps, slopes[part], at_zero, low, high))
        singles.append(_fit(steps, slopes[part].astype(FLOAT32), at_zero, low, high))
    if not all(is_exact.all() for _, is_exact in doubles):
        return None
    needs_double = ~np.concatenate([is_exact for _, is_exact in singles])
    single = _joined([line for line, _ in singles]) if needs_double.mean() <= _MOST_REDONE else None
    return Lines(single, _joined([line for line, _ in doubles]), needs_double, low, high)


class _Rows(NamedTuple):
    """The lines and the bias, repeated for rows that are joined into long ones."""

    line: Line
    bias: Array | None
    redone: Array  # the columns that need float64, in a line that is float32
    double: Line  # of just those


def storing(lines: Lines, bias: Array | None, width: int) -> Callable[[Array, Block, Array], None]:
    """A function that stores a block's results, given its sums.

    They are int32, or float32 that stay exact when the bias is added. Float sums are overwritten.
    """
    quickest, known = lines.single or lines.double, dict[tuple[int, int, int, Dtype], _Rows]()

    def entries_for(columns: slice, joined: int, sum_type: Dtype) -> _Rows:
        def along_rows(values: Array) -> Array:
            return blocks.repeated(np.broadcast_to(values, width)[columns], joined)

        def unless_shared(values: Array) -> Array:
            return along_rows(values) if values.size > 1 else values.reshape(())

        redone = np.flatnonzero(along_rows(lines.needs_double) if lines.single and lines.needs_double.any() else [])
        double = lines.double.each(lambda values: along_rows(values)[redone]) if redone.size else lines.double
        addend = None if bias is None else along_rows(bias.astype(sum_type))
        return _Rows(quickest.each(unless_shared), addend, redone, double)

    def store(sums: Array, block: Block, out: Array) -> None:
        columns, joined = block[-1], 1
        if sums.flags.c_contiguous:
            joined = blocks.rows_to_join(sums.size // sums.shape[-1], sums.shape[-1])
            sums = sums.reshape(-1, joined * sums.shape[-1])
        if sums.dtype is FLOAT32 and lines.single is None:
            sums = sums.astype(FLOAT64)
        key = columns.start, columns.stop, joined, sums.dtype
        rows = known.get(key) or known.setdefault(key, entries_for(columns, joined, sums.dtype))
        if rows.bias is not None:
            sums = np.add(sums, rows.bias, sums if sums.dtype.kind == "f" else None)
        doubtful = sums[..., rows.redone].astype(FLOAT64) if rows.redone.size else None
        heights = rows.line.heights(sums.astype(rows.line.slope.dtype, copy=False), lines.low, lines.high)
        if doubtful is not None:
            heights[..., rows.redone] = np.floor(rows.double.heights(doubtful, lines.low, lines.high))
        bits: Array = out.view(np.uint8 if out.itemsize == 1 else np.uint16)
        bits[...] = heights.reshape(out.shape)
        if out.dtype.kind == "i":  # count from 0 again, not from the lowest value
            bits ^= 1 << 8 * out.itemsize - 1

    return store
