"""How much it means that a cause reproduces an output.

Evidence is in bits: at n bits, a random fault of the same size gives this very output once in 2**n times. It has two
parts: which elements are wrong, and what they hold.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .mismatches import steps_apart

BITS_FOR_A_CAUSE = 8
_BITS_OF_A_VALUE = 8
_SAMPLE_SIZE = 512  # so many mismatches are ample evidence


class Evidence(NamedTuple):
    """The bits of evidence in which elements are wrong, and in what they hold."""

    places: float
    values: float


def bits_to_choose(chosen: int, among: int) -> float:
    """log2 of the number of ways to choose so many elements."""
    log_of_ways = math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
    return round(log_of_ways / math.log(2), 6)


def sampled(values: Array) -> Array:
    """Evenly spaced elements of a flat array: all of a short one, and a few hundred of a long one."""
    return values[:: 1 + values.size // _SAMPLE_SIZE]


def _is_one_of(output: Array, values: Collection[float | Array]) -> Array:
    """Mark the elements that equal one of these values. A value may be an array, with one for each element."""
    marks = np.zeros(output.shape, bool)
    for value in values:
        marks |= output == np.asarray(value, np.float64)
    return marks


def distinct_mismatches(actual: Array, expected: Array, wrong: Array, limits: Collection[float]) -> Array:
    """The flat indices of some mismatches, of which none repeats both the right and the wrong value of another.

    Such a repeat mostly comes of equal inputs, and so says nothing new. That does not hold where the right value is one
    of the `limits`, since many inputs saturate to it.
    """
    indices = sampled(np.flatnonzero(wrong))
    theirs, ours = actual.reshape(-1)[indices], expected.reshape(-1)[indices]
    _, first_of_each = np.unique(np.stack([theirs, ours]), axis=1, return_index=True)
    return np.union1d(indices[first_of_each], indices[_is_one_of(ours, limits)])


@np.errstate(all="ignore")
def evidence_in(
    actual: Array, expected: Array, wrong: Array, counted: Array, blanks: Collection[float | Array]
) -> Evidence:
    """Count the evidence for a cause that reproduces `actual`, whose mismatches `wrong` marks.

    `counted` holds the flat indices of the mismatches that count, and the others are taken as their repeats. `blanks`
    are the values that any broken kernel gives, such as 0 and the type's limits. They count for nothing.
    """
    if not counted.size:
        return Evidence(0, 0)
    blank = ~np.isfinite(actual) | _is_one_of(actual, blanks)
    repeats = np.count_nonzero(wrong) / counted.size  # the right outputs are taken to repeat as often
    places = bits_to_choose(counted.size, round(np.count_nonzero(wrong | ~blank) / repeats))
    if (actual == actual.flat[0]).all():  # a constant output is right in some places only by accident
        places = 0

    informative = counted[~blank.reshape(-1)[counted]]
    theirs, ours = actual.reshape(-1)[informative], expected.reshape(-1)[informative]
    # A random fault may write a few values, or add a few errors. The likelier of the two, with fewer bits, counts.
    errors = steps_apart(theirs.astype(ours.dtype), ours)
    if np.unique(errors).tolist() in ([1], [-1]):  # any rounding that leans to one side gives such errors
        errors = errors[:1]
    as_errors = (1 + np.log2(np.abs(errors).clip(1))).sum()
    as_values = _BITS_OF_A_VALUE * np.unique(theirs).size
    return Evidence(places, min(float(as_errors), as_values))
