"""Finding what gives all the outputs of one kernel of a back end, the right ones too.

A *theory* is a set of causes, each with the variants that it takes. Theories come from searching a few failing cases in
full, and are then only tested on the other cases.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from .fits import Fit, VariantKey
from .trial import Trial

Theory = frozenset[VariantKey]

_MOST_SEARCHES = 6  # failing cases of one kernel that are searched in full
_AMPLE_BITS = 64  # a case with more evidence than this is no better to search, only slower
_MOST_EXTENDED = 6  # theories that are joined with what another case shows, when none explains every case


@dataclass(frozen=True, eq=False)
class TestedTheory:
    """A theory, and its fit for each failing case that it reproduces. It has none if it contradicts a passing case."""

    theory: Theory
    fits: dict[Trial, Fit]

    @cached_property
    def overall(self) -> Fit:
        """One fit that stands for the theory: each cause that some case needs, in the first such case's variant."""
        parts = {part.cause.name: part for fit in reversed(self.fits.values()) for part in fit.parts}
        return Fit(tuple(parts.values()))

    def evidence(self, name: str) -> float:
        """The bits of evidence for the named cause, summed over the cases."""
        return sum(trial.weighing.bits_for(fit, name) for trial, fit in self.fits.items())


class Inquiry:
    """The search for theories among the cases of one kernel. It runs when the object is made."""

    def __init__(self, trials: list[Trial]) -> None:
        self.failing = [trial for trial in trials if not trial.matches]
        self._passing = [trial for trial in trials if trial.matches]
        self._tested: dict[Theory, TestedTheory] = {}
        self._searched: list[Trial] = []
        while not self._is_solved() and (trial := self._next_to_search()):
            self._search(trial)
        if not any(found.overall.native for found in self._complete()):
            self._gather_native_causes()

    def _complete(self) -> list[TestedTheory]:
        """The theories that reproduce every failing case."""
        return [found for found in self._tested.values() if len(found.fits) == len(self.failing)]

    def _is_solved(self) -> bool:
        """Whether some theory reproduces every failing case, allows no other outputs, and says how they come about."""
        return any(found.overall.specific for found in self._complete())

    def _partial(self) -> list[TestedTheory]:
        """The theories that reproduce some failing cases but not all, with the most promising first."""
        found = (found for found in self._tested.values() if 0 < len(found.fits) < len(self.failing))
        return sorted(found, key=lambda found: (not found.overall.specific, -len(found.fits), len(found.theory)))

    def _next_to_search(self) -> Trial | None:
        """Of the cases that the best theory does not explain, choose the smallest that has ample evidence."""
        explained = next((best.fits for best in self._partial()), {})
        left = [trial for trial in self.failing if trial not in explained and trial not in self._searched]
        if not left or len(self._searched) == _MOST_SEARCHES:
            return None
        return max(left, key=lambda trial: (min(sum(trial.weighing.evidence), _AMPLE_BITS), -trial.actual.size))

    def _search(self, trial: Trial) -> None:
        """Test each fit of this case on all the cases: alone, and then together with the earlier theories."""
        self._searched.append(trial)
        earlier, theories = self._partial()[:_MOST_EXTENDED], [fit.keys for fit in trial.fits]
        for theory in theories:
            self._test(theory)
        if not self._is_solved():
            for theory in (found.theory | keys for found in earlier for keys in theories):
                if len({name for name, _ in theory}) <= 2:
                    self._test(theory)

    def _gather_native_causes(self) -> None:
        """Test the theory that the back end is the target's own runtime, which may show other defects in each case."""
        theory: Theory = frozenset()
        for trial in self.failing:
            if (fit := trial.fit_of(theory) or trial.native_fit()) is None:
                return
            theory |= fit.keys
        self._test(theory)

    def _test(self, theory: Theory) -> None:
        """Try a theory on every case, unless that has been done, and record which failing cases it reproduces."""
        if theory not in self._tested:
            agrees = all(trial.fit_of(theory) is not None for trial in self._passing)
            fits = {trial: fit for trial in self.failing if agrees and (fit := trial.fit_of(theory)) is not None}
            self._tested[theory] = TestedTheory(theory, fits)

    def explanations(self) -> list[TestedTheory]:
        """The theories that reproduce every failing case and have no needless cause, with the best first."""
        complete = self._complete()
        needed = [found for found in complete if not any(o.overall.names < found.overall.names for o in complete)]
        if any(not found.overall.loose for found in needed):
            needed = [found for found in needed if found.overall.native or not found.overall.loose]

        def order(found: TestedTheory) -> tuple[object, ...]:
            rank = found.overall.rank()
            return rank.kind, rank.causes, len(found.theory), rank

        return sorted(needed, key=order)

    def nearest(self) -> list[TestedTheory]:
        """A list of at most one theory: the best proven one that reproduces most failing cases, but not all."""
        most = [found for found in self._partial() if 2 * len(found.fits) > len(self.failing)]
        proven = [found for found in most if not found.overall.with_evidence(found.evidence).unproven]
        return sorted(proven, key=lambda found: (-len(found.fits), found.overall.rank()))[:1]


def _kernel_of(trial: Trial) -> tuple[object, ...]:
    """A key that is equal for calls which a back end is likely to run on the same code."""
    call = trial.call
    modes = [call[name] for name in call.definition.choices]
    return call["target"], call.source.dtype.kind == "f", *modes


def _input_types(trial: Trial) -> tuple[object, ...]:
    """The dtype of each of the call's tensors but the bias."""
    return tuple(tensor.dtype for name, tensor in trial.call.tensors.items() if name != "bias")


def _failing_groups(trials: list[Trial], key: Callable[[Trial], object]) -> list[list[Trial]]:
    """Group the cases by `key`, and keep the groups that have a failing case."""
    groups = defaultdict[object, list[Trial]](list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return [group for group in groups.values() if not all(trial.matches for trial in group)]


def _inquiries(trials: list[Trial]) -> list[Inquiry]:
    """Search one kernel's cases together or, if only that explains them, apart for each set of input types."""
    whole = Inquiry(trials)
    if whole.explanations() or len(set(map(_input_types, trials))) == 1:
        return [whole]
    parts = []
    for group in _failing_groups(trials, _input_types):
        parts.append(part := Inquiry(group))
        if not any(found.overall.with_evidence(found.evidence).proven for found in part.explanations()):
            return [whole]
    return parts


def inquiries_into(trials: list[Trial]) -> list[Inquiry]:
    """Search the cases of one operator, with an inquiry for each of its kernels that has a failing case."""
    return [inquiry for own in _failing_groups(trials, _kernel_of) for inquiry in _inquiries(own)]
