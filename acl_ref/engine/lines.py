"""Fitting a straight line for each channel that gives exactly the results of an output stage.

The result of a monotonic stage rises by one at certain sums, its *thresholds*. If they all lie on a line, then
floor(sum * slope + intercept) gives the same results in a few passes, where the instructions take fifteen.

The thresholds are found by running the kernel itself, and the line is checked on both sides of each. Since neither the
kernel nor the line ever falls, that proves them equal for every int32. line_stage.py applies the line.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ..checks import FLOAT32, FLOAT64, INT32, INT32_MAX, INT32_MIN, Array, Dtype, Value
from ..kernel import Kernel, Loop
from . import blocks
from .workspace import DIRECT, Workspace

_NEARBY = np.arange(-2, 2, dtype=INT32)  # rounding twice moves a threshold by at most one from where it would be
_SAMPLES_AT_A_TIME = 1 << 16
_OUTPUTS_PER_SAMPLE = 2  # fitting takes as long for each sample as the instructions take for so many outputs
_LEAST_PRICE = 1 << 15  # outputs
_FEW_CHANNELS = 8  # with more, float32 is nearly always too coarse for one of them


class Line(NamedTuple):
    """A line for each channel. Its results count from the output type's lowest value, so they are never negative."""

    slope: Array  # float32 where that is exact, since it is twice as quick, and otherwise float64
    intercept: Array
    jump: Array | None  # added for a positive sum and subtracted for a negative one, where ties go away from zero
    low: int  # the lowest result
    high: int
    rounds_product: bool = False  # sum * slope is rounded to the nearest integer, ties to even, before the rest
    leeway: float = 0  # how far every intercept could move either way without changing a result

    def with_each_vector(self, change: Callable[[Array], Array]) -> "Line":
        """The line with `change` applied to each of its fields that has a value for each channel."""
        jump = None if self.jump is None else change(self.jump)
        return self._replace(slope=change(self.slope), intercept=change(self.intercept), jump=jump)

    def apply(self, work: Workspace, values: Array) -> None:
        """Overwrite sums, which are floats of the slope's type, with their results. These are not yet rounded down."""
        real = partial(np.array, dtype=values.dtype)
        if self.jump is not None:
            jumps = work.empty_like(values, values.dtype)
            work.do(values.clip, real(-1), real(1), jumps)  # the sign, since the sums are whole numbers
            work.do(np.multiply, jumps, self.jump, jumps)
        work.do(np.multiply, values, self.slope, values)
        if self.rounds_product:
            work.do(np.rint, values, values)
        if self.jump is not None:
            work.do(np.add, values, jumps, values)
        work.do(np.add, values, self.intercept, values)
        work.do(values.clip, real(self.low), real(self.high), values)


class _Thresholds(NamedTuple):
    """Where a stage's results rise. The arrays have a row for each result but the lowest, and a column per channel."""

    low: int  # the lowest result
    at_zero: int  # the result for a sum of 0
    high: int
    first: Array  # the least sum that reaches the result; infinity if no int32 does
    before: Array  # the sum before that one; minus infinity if every int32 reaches the result

    @property
    def results(self) -> Array:
        """A column of the results that have a threshold, which are all but the lowest."""
        return np.arange(self.low + 1, self.high + 1)[:, None]

    def agree_with(self, line: Line) -> bool:
        """Whether the line reaches each result at its threshold, and not one sum earlier."""
        at_first, at_before = self.first.astype(line.slope.dtype), self.before.astype(line.slope.dtype)
        line.apply(DIRECT, at_first)
        line.apply(DIRECT, at_before)
        reaches = np.isinf(self.first) | (at_first >= self.results)
        falls_short = np.isinf(self.before) | (at_before < self.results)
        return bool((reaches & falls_short).all())


def price(kernel: Kernel, dtype: Dtype) -> int:
    """How many outputs the kernel's instructions compute in the time that it takes to fit its line."""
    samples = _channels(kernel) * _NEARBY.size << 8 * dtype.itemsize
    return max(_OUTPUTS_PER_SAMPLE * samples, _LEAST_PRICE)


def fitted(kernel: Kernel, dtype: Dtype) -> Line | None:
    """The line that gives the results of every loop of a monotonic kernel, or None if there is no such line."""
    channels, loops = _channels(kernel), [span.loop for span in kernel.spans(0)]
    slopes = np.broadcast_to(_likely_slope(kernel.constants), channels)

    def results_of(loop: Loop, part: slice, sums: Array) -> Array:
        constants = [blocks.part(constant, (part,)) for constant in kernel.constants.values()]
        return loop(sums, *constants).astype(INT32) - np.iinfo(dtype).min

    landmarks = np.array([[INT32_MIN], [0], [INT32_MAX]], INT32).repeat(channels, 1)
    bottom, at_zeros, top = np.concatenate([results_of(loop, slice(None), landmarks) for loop in loops], 1)
    low, at_zero, high = int(bottom.min()), int(at_zeros[0]), int(top.max())
    if slopes.min() < 0 or (bottom > top).any():
        return None

    parts: list[Line] = []
    at_a_time = max(_SAMPLES_AT_A_TIME // (_NEARBY.size * (high - low + 1)), 1)
    fits = _ways_to_fit(kernel, channels)
    for part in (slice(first, first + at_a_time) for first in range(0, channels, at_a_time)):
        found, *others = (_find(partial(results_of, loop, part), slopes[part], low, at_zero, high) for loop in loops)
        if found is None or not all(other and np.array_equal(other.first, found.first) for other in others):
            return None
        # The first channels choose the way to fit, and all the others must then take the same.
        while fits and not found.agree_with(line := fits[0](found, slopes[part])):
            fits = [] if parts else fits[1:]
        if not fits:
            return None
        parts.append(line)
    return _joined(parts)


def _channels(kernel: Kernel) -> int:
    """How many channels the kernel has constants for; 1 if all channels share them."""
    return max(map(np.size, kernel.constants.values()), default=1)


def _likely_slope(constants: Mapping[str, Value]) -> Array:
    """The slope, if the constants are a real scale, or a multiplier and a shift. A wrong guess only fails to fit."""
    factor, *others = (np.asarray(value, FLOAT64) for value in constants.values())
    return np.asarray(factor * 0.5 ** (31 + others[0]) if others else factor)


def _find(results_of: Callable[[Array], Array], slope: Array, low: int, at_zero: int, high: int) -> _Thresholds | None:
    """Find each threshold by running a loop on the sums near where the slope puts it. None if one is not there."""
    results = np.arange(low + 1, high + 1)[:, None]
    likely = np.ceil((results - 0.5 - at_zero) / slope).clip(INT32_MIN + 2, INT32_MAX - 1)
    nearby = likely.astype(INT32) + _NEARBY[:, None, None]
    short = (results_of(nearby) < results).sum(0, np.int8)  # how many of the nearby sums fall short of the result
    first = likely + _NEARBY[0] + short
    none_short, all_short = short == 0, short == _NEARBY.size
    if (none_short & (first != INT32_MIN) | all_short & (first != INT32_MAX + 1)).any():
        return None
    return _Thresholds(low, at_zero, high, np.where(all_short, np.inf, first), np.where(none_short, -np.inf, first - 1))


def _ways_to_fit(kernel: Kernel, channels: int) -> list[Callable[[_Thresholds, Array], Line]]:
    """The functions that may give the kernel's line, with that of the quickest line first."""
    scales_in_float32 = np.asarray(next(iter(kernel.constants.values()))).dtype == FLOAT32
    ways: list[Callable[[_Thresholds, Array], Line]] = [_rounding_to_even] if scales_in_float32 else []
    if channels <= _FEW_CHANNELS:
        ways.append(partial(_between_thresholds, FLOAT32))
    return [*ways, partial(_between_thresholds, FLOAT64)]


def _rounding_to_even(found: _Thresholds, slope: Array) -> Line:
    """The line of a stage that multiplies in float32, rounds to even and adds its zero point, as ONNX Runtime does."""
    intercept = np.full(slope.shape, found.at_zero, FLOAT32)
    return Line(slope.astype(FLOAT32), intercept, None, found.low, found.high, rounds_product=True)


def _between_thresholds(dtype: Dtype, found: _Thresholds, slope: Array) -> Line:
    """The line of this slope whose intercept is furthest from changing any result. It may still be wrong.

    If no one intercept suits a channel, the positive and the negative sums each get their own, by way of a jump.
    """
    slope = slope.astype(dtype)
    least = found.results - found.first.astype(dtype) * slope  # the intercepts that each threshold allows
    most = found.results - found.before.astype(dtype) * slope

    def allowed(rows: slice) -> tuple[Array, Array]:
        return np.fmax.reduce(least[rows], initial=-np.inf), np.fmin.reduce(most[rows], initial=np.inf)

    def middle(lowest: Array, highest: Array) -> Array:
        return np.asarray((np.maximum(lowest, highest - 1) + np.minimum(highest, lowest + 1)) / 2)

    lowest, highest = allowed(slice(None))
    first_positive = found.at_zero - found.low
    above, below = middle(*allowed(slice(first_positive, None))), middle(*allowed(slice(first_positive)))
    needs_jump = (lowest >= highest) & (above > below) & np.isfinite(above - below)
    intercept = np.where(needs_jump, (above + below) / 2, np.nan_to_num(middle(lowest, highest))).astype(dtype)
    jump = np.where(needs_jump, (above - below) / 2, 0).astype(dtype) if needs_jump.any() else None
    leeway = float(np.minimum(intercept - lowest, highest - intercept).min())
    return Line(slope, intercept, jump, found.low, found.high, leeway=leeway)


def _joined(parts: list[Line]) -> Line:
    """One line for all channels, from the lines of consecutive groups of them."""
    jump = np.concatenate([np.zeros_like(line.slope) if line.jump is None else line.jump for line in parts])
    return parts[0]._replace(
        slope=np.concatenate([line.slope for line in parts]),
        intercept=np.concatenate([line.intercept for line in parts]),
        jump=jump if jump.any() else None,
        leeway=min(line.leeway for line in parts),
    )
