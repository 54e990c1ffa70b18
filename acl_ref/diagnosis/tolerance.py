"""How far a correct back end may be from the reference."""

from typing import NamedTuple

import numpy as np

from ..call import Call
from ..checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, FLOAT64, Array
from ..operators.common.float_sum import FloatSum
from ..plan import AnyPlan

FLOAT32_ROUNDOFF = 2.0**-24  # the largest relative error of one rounding


class FloatBound(NamedTuple):
    """For each element, the results that a float32 sum in any order can give, after the clamp and the last rounding."""

    low: Array
    high: Array
    error: Array  # how far two such sums can be apart
    usual: "FloatBound | None" = None  # the narrower bound that holds if the roundings mostly cancel

    def excludes(self, actual: Array) -> Array:
        inside = (self.low <= actual) & (actual <= self.high)
        return np.asarray(~(inside | (np.isnan(actual) & np.isnan(self.low))))


def float_sum(call: Call, plan: AnyPlan) -> FloatSum | None:
    """None for a call whose results are bit-exact."""
    return call.definition.float_sum and call.definition.float_sum(plan, call.arguments)


@np.errstate(all="ignore")
def bound_of(plan: AnyPlan, low: Array, high: Array) -> FloatBound:
    """From the lowest and highest sum. Clamping and rounding keep the order, so they act on the two ends."""
    lowest, highest = (end.clip(*plan.result_range).astype(plan.output.dtype) for end in (low, high))
    return FloatBound(lowest, highest, np.nan_to_num((high - low) / 2, posinf=0))


@np.errstate(all="ignore")
def float_bound(call: Call) -> FloatBound | None:
    """None for a call whose results are bit-exact."""
    plan = call.plan()
    if (found := float_sum(call, plan)) is None:
        return None
    value, magnitude = found.value.astype(FLOAT64), np.fmin(found.magnitude, FLOAT32_MAX).astype(FLOAT64)
    # Each rounding errs by a share of the magnitude, or flushes what is below the normal range to zero. The reference
    # is such a sum too, which doubles the distance.
    error = 2 * np.asarray(found.roundings, FLOAT64) * (FLOAT32_ROUNDOFF * magnitude + FLOAT32_MIN_NORMAL)
    error = np.where(np.isfinite(value), error, 0)
    usual = error / np.sqrt(np.maximum(found.roundings, 1))
    return bound_of(plan, value - error, value + error)._replace(usual=bound_of(plan, value - usual, value + usual))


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
