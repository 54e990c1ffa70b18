"""What an operator says of its float sums, so that a diagnosis can bound their rounding errors."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...checks import Array
from ...geometry import Shape

_LONG_SUM = 1024  # terms. A shorter sum's bound is narrow even in the worst order, so its running totals go unmeasured.
_CUTS = (0.09, 0.19, 0.31, 0.41, 0.5, 0.61, 0.73, 0.87)  # uneven, so that data with a period cannot hide between them
_LANES = 8


class FloatSum(NamedTuple):
    """What bounds the rounding error of each float output."""

    value: Array  # in float32, before any clamp
    magnitude: Array  # the sum of its terms' absolute values
    roundings: Array | int  # the most that any one term goes through
    # For a sum of many terms: how far from 0 its running total gets. None where each rounding may cost its worst.
    largest_total: Array | None = None


def largest_total(found: FloatSum, shape: Shape, axes: Shape, part_of_sum: Callable[[Array], Array]) -> Array:
    """How far from 0 a running total gets, if the terms are added in sequence, in blocks, pairwise or in lanes.

    `found` has the whole sums. Their terms come from a tensor of `shape`, and each output sums along its `axes`.
    `part_of_sum(mask)` gives the outputs as they would be if that tensor were 0 wherever the mask is False.
    """
    if np.max(found.roundings, initial=0) <= _LONG_SUM:
        return np.asarray((found.magnitude + np.abs(found.value)) / 2)  # with all the terms of one sign first
    lengths = [length if axis in axes else 1 for axis, length in enumerate(shape)]
    count = math.prod(lengths)
    in_memory_order = np.arange(count).reshape(lengths)
    orders = [in_memory_order]
    if max(lengths) < count:  # a kernel may also nest its loops the other way round
        orders.append(np.arange(count).reshape(lengths, order="F"))

    # A block's total is the difference between two totals from the start, so their whole spread bounds it.
    lowest, highest = np.minimum(found.value, 0), np.maximum(found.value, 0)
    for positions in orders:
        for cut in _CUTS:
            total = part_of_sum(positions < cut * count)
            lowest, highest = np.minimum(lowest, total), np.maximum(highest, total)
    # With two lanes or more, each lane's total goes through at most half of the additions.
    in_lanes = sum(np.abs(part_of_sum(in_memory_order % _LANES == lane)) for lane in range(_LANES)) / 2
    return np.asarray(np.maximum(highest - lowest, in_lanes))
