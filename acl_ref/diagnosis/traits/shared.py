"""Finding the conditions that hold for every failure, and for few of the cases or elements that pass."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...checks import Array
from ..evidence import bits_to_choose

# A feature has one value for each case or element. If those are booleans, its name is a statement such as "the stride
# is unequal". If they are numbers, its name is a quantity such as "the number of channels", and NaN means "has none".
Features = Mapping[str, Array]

_MOST_CONDITIONS = 3
_MOST_SHARE_OF_PASSING = 2 / 3  # a condition that holds for more of the passing ones than this says too little
_MOST_FAILURES_PER_PASS = 50  # where nearly everything fails, the few passes are accidents
_SPARE_BITS = 3  # of evidence, beyond what the best of so many conditions has by chance
_BITS_OF_A_LIMIT = 3  # the evidence that a condition forfeits by taking its limit from the failures themselves
_MOST_ALTERNATIVES = 2


class Trait(NamedTuple):
    """A condition that holds for every failure."""

    condition: str
    passing: int  # how many of those that pass meet it too, and all the conditions before it
    alternatives: tuple[str, ...] = ()  # other conditions that hold for exactly the same ones


class Shared(NamedTuple):
    """The traits that all failures share, with the most informative first. There may be none."""

    noun: str  # what was compared: "cases" or "elements"
    failing: int
    passing: int
    traits: list[Trait]
    sampled: bool = False  # whether the counts are of a sample

    @property
    def conditions(self) -> list[str]:
        """Every condition that the traits name."""
        return [condition for trait in self.traits for condition in (trait.condition, *trait.alternatives)]

    def as_dict(self) -> dict[str, object]:
        """The same as plain values, for JSON."""
        return self._asdict() | {"traits": [trait._asdict() for trait in self.traits]}

    def lines(self) -> list[str]:
        """The part of a report that states the traits, which is empty if there are none."""
        if not self.traits:
            return []
        bad, good = ("failing", "passing") if self.noun == "cases" else ("wrong", "right")
        lines = [f"What all {self.failing:,} {bad} {self.noun}{' sampled' if self.sampled else ''} share:"]
        for number, (condition, passing, alternatives) in enumerate(self.traits):
            others = "".join(f"; or, equally, {other}" for other in alternatives)
            rest = f"true of only {passing:,}" if passing else "true of none"
            lines.append(f"  {'and ' * bool(number)}{condition}{others} ({rest} of the {self.passing:,} {good} ones)")
        return lines


class _Condition(NamedTuple):
    """A statement, and for which cases or elements it holds. One that `has_limit` took a number from the failures."""

    text: str
    holds: Array
    has_limit: bool = False


def stacked(parts: Sequence[Mapping[str, object]], lengths: Sequence[int]) -> Features:
    """Join the features of several groups of cases or elements. A group that lacks a feature gets False or NaN."""
    features = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        is_statement = next(np.asarray(part[name]).dtype == bool for part in parts if name in part)
        missing, dtype = (False, bool) if is_statement else (np.nan, float)
        values = [
            np.broadcast_to(np.asarray(part.get(name, missing), dtype), n)
            for part, n in zip(parts, lengths, strict=True)
        ]
        features[name] = np.concatenate(values)
    return features


def _conditions(features: Features, failing: Array) -> Iterator[_Condition]:
    """List the conditions on single features that hold for every failure."""
    for name, values in features.items():
        of_failures = values[failing]
        if values.dtype == bool:
            if of_failures.all():
                yield _Condition(name, values)
        elif not np.isnan(of_failures).any():
            low, high = of_failures.min(), of_failures.max()
            if low == high:
                yield _Condition(f"{name} is {low:.6g}", values == low, has_limit=True)
            else:
                yield _Condition(f"{name} is at least {low:.6g}", values >= low, has_limit=True)
                yield _Condition(f"{name} is at most {high:.6g}", values <= high, has_limit=True)


def shared_by(failing: Array, features: Features, noun: str, sampled: bool = False) -> Shared:
    """Find what the failures share. `failing` marks them, among the cases or elements that `features` describe.

    Conditions are chosen one by one, each to rule out as many as possible of the passing ones that are left. One counts
    only if failures that were picked at random would hardly ever all meet it, or any of the other conditions tried.
    """
    failures, left = int(np.count_nonzero(failing)), ~failing
    has_contrast = failures and np.count_nonzero(left) * _MOST_FAILURES_PER_PASS >= failures
    conditions = list(_conditions(features, failing)) if has_contrast else []
    bits_needed = math.log2(max(len(features), 1)) + _SPARE_BITS

    def passing_with(condition: _Condition) -> int:
        return int(np.count_nonzero(condition.holds & left))

    def bits(condition: _Condition) -> float:
        among_all = bits_to_choose(failures, failures + int(np.count_nonzero(left)))
        among_these = bits_to_choose(failures, failures + passing_with(condition))
        return among_all - among_these - _BITS_OF_A_LIMIT * condition.has_limit

    traits: list[Trait] = []
    while conditions and left.any() and len(traits) < _MOST_CONDITIONS:
        best = max(conditions, key=bits)
        if bits(best) < bits_needed or passing_with(best) > _MOST_SHARE_OF_PASSING * np.count_nonzero(left):
            break
        statements = (other for other in conditions if other is not best and not other.has_limit)
        equal = [other.text for other in statements if np.array_equal(other.holds & left, best.holds & left)]
        traits.append(Trait(best.text, passing_with(best), tuple(equal[:_MOST_ALTERNATIVES])))
        left = left & best.holds
    return Shared(noun, failures, len(failing) - failures, traits, sampled)
