"""Where two results differ, and by how much."""

import numpy as np

from ..checks import Array


def unequal(actual: Array, expected: Array) -> Array:
    """Where two arrays differ. NaN equals NaN."""
    either_is_a_number = (actual == actual) | (expected == expected)
    return np.asarray((actual != expected) & either_is_a_number)


def largest_gap(actual: Array, expected: Array) -> float:
    """The largest absolute difference between two arrays. Between NaN and a number it is infinite."""
    differs = unequal(actual, expected)
    gaps = np.abs(actual[differs].astype(np.float64) - expected[differs])
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0))


def plain_number(value: float) -> float | str:
    """A number as JSON can hold it: an int if it is whole, and text if it is infinite or NaN."""
    if not np.isfinite(value):
        return str(value)
    return int(value) if value % 1 == 0 else value
