"""What an operator says of its float sums, so that a diagnosis can bound their rounding errors."""

from typing import NamedTuple

from ...checks import Array


class FloatSum(NamedTuple):
    """What bounds the rounding error of each float output, whatever the order of its sum."""

    value: Array  # in float32, before any clamp
    magnitude: Array  # the sum of its terms' absolute values
    roundings: Array | int  # the most that any one term goes through
