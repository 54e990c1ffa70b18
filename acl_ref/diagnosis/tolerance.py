"""How far a correct back end may be from the reference."""

from typing import NamedTuple

import numpy as np

from ..call import Call
from ..checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, FLOAT64, Array
from ..operators.common.float_sum import FloatSum
from ..plan import AnyPlan

FLOAT32_ROUNDOFF = 2.0**-24  # the largest relative error of one rounding

_ROUNDINGS_IN_FULL = 32  # so many roundings may all err as far as they can, and to the same side
_MOST_NOISE = 1 / 32  # of the size that a sum of terms with random signs has
_RANDOM_WALK = 6  # the running total of such terms stays within so many times that size


class FloatBound(NamedTuple):
    """For each element, the lowest and highest result of a correct float32 sum, after the clamp and final rounding."""

    low: Array
    high: Array
    error: Array  # how far two such sums can be apart

    def excludes(self, actual: Array) -> Array:
        """Where `actual` is outside the bound. NaN is inside only where the reference gives NaN."""
        inside = (self.low <= actual) & (actual <= self.high)
        return np.asarray(~(inside | (np.isnan(actual) & np.isnan(self.low))))


def float_sum(call: Call, plan: AnyPlan) -> FloatSum | None:
    """What the operator says of the call's float sums, or None for a call whose results are bit-exact."""
    return call.definition.float_sum and call.definition.float_sum(plan, call.arguments)


@np.errstate(all="ignore")
def bound_of(plan: AnyPlan, low: Array, high: Array) -> FloatBound:
    """The bound on a call's results, given the lowest and the highest sum.

    Clamping and rounding to the output's type keep the order of values, so they only need to act on the two ends.
    """
    lowest, highest = (end.clip(*plan.result_range).astype(plan.output.dtype) for end in (low, high))
    return FloatBound(lowest, highest, np.nan_to_num((high - low) / 2, posinf=0))


@np.errstate(all="ignore")
def float_bound(call: Call) -> FloatBound | None:
    """The range of each element of a correct kernel's output, or None if the call's results are bit-exact."""
    plan = call.plan()
    if (found := float_sum(call, plan)) is None:
        return None
    value = found.value.astype(FLOAT64)
    error = np.where(np.isfinite(value), _largest_error(found), 0)
    return bound_of(plan, value - error, value + error)


def _largest_error(found: FloatSum) -> Array:
    """How far another correct kernel's sums can be from the reference's. docs/float-bound.md has the reasoning."""
    magnitude = np.fmin(found.magnitude, FLOAT32_MAX).astype(FLOAT64)
    roundings = np.maximum(np.asarray(found.roundings, FLOAT64), 1)
    # The reference rounds too, which doubles the distance. A kernel may flush what is below the normal range to zero.
    flushed = 2 * roundings * FLOAT32_MIN_NORMAL
    in_worst_order = _share_lost(2 * roundings) * magnitude
    if found.largest_total is None:
        return np.asarray(in_worst_order + flushed)

    # While the terms cancel, the running total stays small, and so do the errors.
    size_with_random_signs = magnitude / np.sqrt(roundings)
    noise = np.minimum(2 * roundings * FLOAT32_ROUNDOFF, _MOST_NOISE) * size_with_random_signs
    noise += _ROUNDINGS_IN_FULL * FLOAT32_ROUNDOFF * magnitude
    # Where they do not, every addition can lose a share of the running total, and always to the same side.
    total = np.fmin(found.largest_total, magnitude)
    drift = _share_lost(roundings) * np.maximum(total - _RANDOM_WALK * size_with_random_signs, 0)
    return np.asarray(np.minimum(noise + drift, in_worst_order) + flushed)


def _share_lost(roundings: Array) -> Array:
    """The share of a total that so many roundings can lose. Each takes its share of what is left, so it is below 1."""
    return np.asarray(roundings * FLOAT32_ROUNDOFF / (1 + roundings * FLOAT32_ROUNDOFF))


@np.errstate(all="ignore")
def differing(actual: Array, expected: Array, tolerance: float | Array | FloatBound | None = None) -> Array:
    """Where two arrays of one shape differ by more than `tolerance`. Neither is cast, and NaN equals NaN."""
    mask = np.asarray(actual != expected)
    if expected.dtype.kind == "f" and mask.any() and np.isnan(expected.max()):
        mask &= ~(np.isnan(actual) & np.isnan(expected))
    if isinstance(tolerance, FloatBound):
        mask &= tolerance.excludes(actual)
    elif tolerance is not None and np.any(tolerance):
        mask &= ~(np.abs(actual.astype(FLOAT64) - expected) <= tolerance)
    return mask
