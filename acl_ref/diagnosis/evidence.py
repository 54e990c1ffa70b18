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
_MOST_VALUES_COUNTED = 256  # so many wrong values are ample evidence


class Evidence(NamedTuple):
    """The bits of evidence in which elements are wrong, and in what they hold."""

    places: float
    values: float


def bits_to_choose(chosen: int, among: int) -> float:
    """log2 of the number of ways to choose so many elements."""
    log_of_ways = math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
    return round(log_of_ways / math.log(2), 6)


@np.errstate(all="ignore")
def evidence_in(actual: Array, expected: Array, wrong: Array, blanks: Collection[float | Array]) -> Evidence:
    """Count the evidence for a cause that reproduces `actual`, whose mismatches `wrong` marks.

    `blanks` are the values that any broken kernel gives, such as 0 and the type's limits. They count for nothing.
    """
    blank = ~np.isfinite(actual)
    for value in blanks:
        blank |= actual == np.asarray(value, np.float64)
    places = bits_to_choose(int(np.count_nonzero(wrong)), int(np.count_nonzero(wrong | ~blank)))
    if actual.size and (actual == actual.flat[0]).all():  # a constant output is right in some places only by accident
        places = 0

    informative = np.flatnonzero(wrong & ~blank)[:_MOST_VALUES_COUNTED]
    theirs, ours = actual.reshape(-1)[informative], expected.reshape(-1)[informative]
    # A random fault may write a few values, or add a few errors. The likelier of the two, with fewer bits, counts.
    errors = steps_apart(theirs.astype(ours.dtype), ours)
    if np.unique(errors).tolist() in ([1], [-1]):  # any rounding that leans to one side gives such errors
        errors = errors[:1]
    as_errors = (1 + np.log2(np.abs(errors).clip(1))).sum()
    as_values = _BITS_OF_A_VALUE * np.unique(theirs).size
    return Evidence(places, min(float(as_errors), as_values))
