"""How much it means that a cause reproduces an output.

Evidence is in bits: at n bits, a blind fault of the same size gives this very output once in 2**n times. It has two
parts, which elements are wrong and what they hold.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .mismatches import steps_apart

BITS_FOR_A_CAUSE = 8
_BITS_OF_A_VALUE = 8
_ENOUGH = 256  # wrong values, past which there is no need to count


class Evidence(NamedTuple):
    places: float
    values: float


def _bits_to_choose(chosen: int, among: int) -> float:
    log_of_ways = math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
    return round(log_of_ways / math.log(2), 6)


@np.errstate(all="ignore")
def evidence_in(actual: Array, expected: Array, wrong: Array, blanks: Collection[float]) -> Evidence:
    """`blanks` are the values that any broken kernel gives, such as 0 and the type's limits. They show nothing."""
    blank = ~np.isfinite(actual)
    for value in blanks:
        blank |= actual == np.float64(value)
    places = _bits_to_choose(int(np.count_nonzero(wrong)), int(np.count_nonzero(wrong | ~blank)))
    if actual.size and (actual == actual.flat[0]).all():  # then it is right in some places only by accident
        places = 0

    telling = np.flatnonzero(wrong & ~blank)[:_ENOUGH]
    theirs, ours = actual.reshape(-1)[telling], expected.reshape(-1)[telling]
    # A blind fault may as well write a few values as add a few errors; the likelier of the two counts.
    errors = steps_apart(theirs.astype(ours.dtype), ours)
    errors = errors[:1] if np.unique(errors).tolist() in ([1], [-1]) else errors  # as after any lopsided rounding
    as_errors = (1 + np.log2(np.abs(errors).clip(1))).sum()
    as_values = _BITS_OF_A_VALUE * np.unique(theirs).size
    return Evidence(places, min(float(as_errors), as_values))
