"""A comparison that says which elements are wrong, and does not search for a cause."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..diagnosis.mismatches import index_of
from ..diagnosis.tolerance import differing
from .gaps import largest_gap, plain_number, unequal

_SHOWN_MISMATCHES = 5


@dataclass(frozen=True, eq=False, repr=False)
class ElementCheck:
    """Takes the place of a Diagnosis where no cause can be looked for.

    That is so for a layer that is not one operator's call, and for a simulator's output that has unknown values.
    """

    title: str  # the kind of layer, or the operator
    actual: Array  # several outputs are flattened and joined
    expected: Array
    wrong: Array  # True for each element that is unknown, or further off than is allowed
    unknown: Array  # True for each element that a simulator gave as x or z; `actual` has the expected value there

    @property
    def count(self) -> int:
        """How many elements are wrong."""
        return int(np.count_nonzero(self.wrong))

    @property
    def matches(self) -> bool:
        """Whether no element is wrong or unknown."""
        return self.count == 0

    @property
    def passes(self) -> bool:
        """The same as `matches`, since there are no causes to accept."""
        return self.matches

    def __bool__(self) -> bool:
        return self.passes

    @property
    def causes(self) -> list[str]:
        """Always empty, since no cause is looked for."""
        return []

    @property
    def summary(self) -> str:
        """The verdict in a few words."""
        if self.matches:
            return "matches"
        if unknown := np.count_nonzero(self.unknown):
            return f"{unknown:,} unknown (x or z), which the simulation never set or drove"
        if not unequal(np.sort(self.actual, None), np.sort(self.expected, None)).any():
            return "the right values in another order"
        if not unequal(self.actual, self.expected.byteswap()).any():
            return "the right values in big-endian byte order; a .bin file must be little-endian"
        return "other values"

    def _first_mismatches(self) -> list[dict[str, object]]:
        """The index, the actual value and the expected one of the first few wrong elements."""
        found: list[dict[str, object]] = []
        for flat in np.flatnonzero(self.wrong)[:_SHOWN_MISMATCHES]:
            at = index_of(int(flat), self.actual.shape)
            actual = "x" if self.unknown[at] else plain_number(float(self.actual[at]))
            found.append({"at": at, "actual": actual, "expected": plain_number(float(self.expected[at]))})
        return found

    def as_dict(self) -> dict[str, object]:
        """The verdict as plain values, for JSON."""
        return {
            "matches": self.matches,
            "passes": self.passes,
            "size": self.actual.size,
            "count": self.count,
            "unknown": int(np.count_nonzero(self.unknown)),
            "first": self._first_mismatches(),
            "causes": self.causes,
        }

    def __str__(self) -> str:
        if self.matches:
            within = " (within the tolerance)" if largest_gap(self.actual, self.expected) else ""
            return f"{self.title}: all {self.actual.size:,} elements match{within}."
        lines = [f"{self.title}: {self.count:,} of {self.actual.size:,} elements differ: {self.summary}."]
        lines += ["  {at}: got {actual}, expected {expected}".format_map(found) for found in self._first_mismatches()]
        return "\n".join(lines)

    __repr__ = __str__


def check_elements(
    title: str, actual: Sequence[Array], expected: Sequence[Array], allowed: Sequence[float | Array]
) -> ElementCheck:
    """Compare each output with its expected value, of the same shape, allowing the difference given for that output.

    The masked elements of a masked array are unknown values, which are always wrong.
    """
    known = list(map(with_unknown_filled_in, actual, expected))
    unknown = joined([np.ma.getmaskarray(array) for array in actual])
    too_far = joined(list(map(differing, known, expected, allowed)))
    return ElementCheck(title, joined(known), joined(expected), too_far | unknown, unknown)


def with_unknown_filled_in(actual: Array, expected: Array) -> Array:
    """A plain array that has the expected value in the place of each masked one."""
    if np.ma.is_masked(actual) and actual.shape == expected.shape:
        return np.where(np.ma.getmaskarray(actual), expected, np.asarray(actual))
    return np.asarray(actual)


def joined(arrays: Sequence[Array]) -> Array:
    """The only array, or else all of them flattened and put end to end."""
    return arrays[0] if len(arrays) == 1 else np.concatenate([array.ravel() for array in arrays])
