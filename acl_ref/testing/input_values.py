"""Every value that an element-wise call's inputs can have, in order and in pieces of a fixed size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..checks import Array, Dtype
from ..errors import bad_value


class Values(NamedTuple):
    """A run of neighbouring values of one type.

    They are counted by their *ordinals*. An integer is its own ordinal. Floats are numbered in rising order, with +0.0
    as 0 and -0.0 as -1, and with the NaNs beyond the two infinities.
    """

    dtype: Dtype
    ordinals: range

    def array(self) -> Array:
        """The values themselves."""
        if self.dtype.kind != "f":
            return np.arange(self.ordinals.start, self.ordinals.stop, dtype=self.dtype)
        ordinals = np.arange(self.ordinals.start, self.ordinals.stop, dtype=f"i{self.dtype.itemsize}")
        return _with_negatives_reversed(ordinals).view(self.dtype)

    def pieces(self, size: int) -> Iterator["Values"]:
        """The run, cut into runs of at most `size` values."""
        for start in range(0, len(self.ordinals), size):
            yield Values(self.dtype, self.ordinals[start : start + size])

    @property
    def distance_from_usual_values(self) -> int:
        """How far the run is from 0, or for floats from 1 and -1, in ordinals. Most faults show near there."""
        usual = _ordinal_of(self.dtype.type(1)) if self.dtype.kind == "f" else 0
        return abs(abs(self.ordinals[len(self.ordinals) // 2]) - usual)


def _with_negatives_reversed(bits: Array) -> Array:
    """Turn floats' bits, read as signed integers, into their ordinals, or ordinals back into bits."""
    is_negative = bits >> (8 * bits.itemsize - 1)  # all ones or all zeros
    return np.asarray(bits ^ (is_negative & np.iinfo(bits.dtype).max))


def _ordinal_of(value: np.generic) -> int:
    """A float's number in the rising order of all floats of its type, in which +0.0 is 0 and -0.0 is -1."""
    return int(_with_negatives_reversed(np.asarray(value).view(f"i{value.itemsize}")))


@np.errstate(over="ignore")
def values_of(dtype: Dtype, within: tuple[float, float] | None) -> Values:
    """All values of a type, or those from `within[0]` to `within[1]`, which leaves out the NaNs."""
    limits = np.iinfo(f"i{dtype.itemsize}" if dtype.kind == "f" else dtype)
    first, last = int(limits.min), int(limits.max)
    if within is not None and dtype.kind == "f":
        low, high = dtype.type(within[0]), dtype.type(within[1])
        first, last = (-1 if low == 0 else _ordinal_of(low)), (0 if high == 0 else _ordinal_of(high))
    elif within is not None:
        first, last = int(np.ceil(max(within[0], first))), int(np.floor(min(within[1], last)))
    if first > last:
        raise bad_value("within", within, f"(lowest, highest), with some value of {dtype} between them")
    return Values(dtype, range(first, last + 1))
