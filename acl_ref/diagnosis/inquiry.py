"""Finding what gives all the outputs of one kernel of a back end, the right ones too.

A theory is a set of causes, each with the forms that it takes. Theories come from searching a few failing cases, and
are then only tested on the others.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from .fits import Fit, FormKey
from .trial import Trial

Theory = frozenset[FormKey]

_SEARCHES = 6  # failing cases of one kernel that are searched in full
_AMPLE_BITS = 64
_KEPT = 6  # theories that are extended to a case that they do not explain


@dataclass(frozen=True, eq=False)
class TestedTheory:
    """A theory, and how it gives each failing case that it can. It gives none if it contradicts a passing one."""

    theory: Theory
    fits: dict[Trial, Fit]

    @cached_property
    def outline(self) -> Fit:
        """Each of its causes in one of the forms that it takes."""
        forms = {form.cause.name: form for fit in reversed(self.fits.values()) for form in fit.forms}
        return Fit(tuple(forms.values()))

    def evidence(self, name: str) -> float:
        return sum(trial.evidence(fit, name) for trial, fit in self.fits.items())


class Inquiry:
    """The search among the cases of one kernel."""

    def __init__(self, trials: list[Trial]) -> None:
        self.failing = [trial for trial in trials if not trial.matches]
        self._passing = [trial for trial in trials if trial.matches]
        self._tested: dict[Theory, TestedTheory] = {}
        self._searched: list[Trial] = []
        while not any(found.outline.specific for found in self._complete()) and (witness := self._next_witness()):
            self._search(witness)
        if not any(found.outline.native for found in self._complete()):
            self._gather_native_causes()

    def _complete(self) -> list[TestedTheory]:
        return [found for found in self._tested.values() if len(found.fits) == len(self.failing)]

    def _best(self) -> list[TestedTheory]:
        """Of those that may yet grow into a specific one."""
        found = (found for found in self._tested.values() if 0 < len(found.fits) < len(self.failing))
        return sorted(found, key=lambda found: (not found.outline.specific, -len(found.fits), len(found.theory)))

    def _next_witness(self) -> Trial | None:
        """Among the cases that the best theory leaves, the smallest of those with much to show."""
        explained = next((best.fits for best in self._best()), {})
        left = [trial for trial in self.failing if trial not in explained and trial not in self._searched]
        if not left or len(self._searched) == _SEARCHES:
            return None
        return max(left, key=lambda trial: (min(sum(trial.evidence_alone), _AMPLE_BITS), -trial.actual.size))

    def _search(self, witness: Trial) -> None:
        self._searched.append(witness)
        earlier, theories = self._best()[:_KEPT], [fit.keys for fit in witness.fits]
        for theory in theories:
            self._test(theory)
        if not any(found.outline.specific for found in self._complete()):
            for theory in (explanation.theory | keys for explanation in earlier for keys in theories):
                if len({name for name, _ in theory}) <= 2:
                    self._test(theory)

    def _gather_native_causes(self) -> None:
        """The target's own runtime may show another of its defects in each case."""
        theory: Theory = frozenset()
        for trial in self.failing:
            if (fit := trial.fit_of(theory) or trial.native_fit()) is None:
                return
            theory |= fit.keys
        self._test(theory)

    def _test(self, theory: Theory) -> None:
        if theory not in self._tested:
            agrees = all(trial.fit_of(theory) is not None for trial in self._passing)
            fits = {trial: fit for trial in self.failing if agrees and (fit := trial.fit_of(theory)) is not None}
            self._tested[theory] = TestedTheory(theory, fits)

    def explanations(self) -> list[TestedTheory]:
        """Those that give every failing case, and have no cause that they could do without; best first."""
        complete = self._complete()
        needed = [found for found in complete if not any(o.outline.names < found.outline.names for o in complete)]
        if any(not found.outline.loose for found in needed):
            needed = [found for found in needed if found.outline.native or not found.outline.loose]
        return sorted(needed, key=lambda found: (found.outline.rank()[:3], len(found.theory), found.outline.rank()))

    def nearest(self) -> list[TestedTheory]:
        """The best that gives most of the failing cases but not all, if there is one."""
        most = [found for found in self._best() if 2 * len(found.fits) > len(self.failing)]
        proven = [found for found in most if not found.outline.weighed(found.evidence).unproven]
        return sorted(proven, key=lambda found: (-len(found.fits), found.outline.rank()))[:1]


def _kernel_of(trial: Trial) -> tuple[object, ...]:
    """Calls that a back end runs on different code say little about each other."""
    call = trial.call
    choices = [call[name] for name in call.definition.choices]
    return call["target"], call.source.dtype.kind == "f", *choices


def _types_of(trial: Trial) -> tuple[object, ...]:
    return tuple(tensor.dtype for name, tensor in trial.call.tensors.items() if name != "bias")


def _grouped(trials: list[Trial], key: Callable[[Trial], object]) -> list[list[Trial]]:
    """The groups that have a failing case."""
    groups = defaultdict[object, list[Trial]](list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return [group for group in groups.values() if not all(trial.matches for trial in group)]


def _inquiries(trials: list[Trial]) -> list[Inquiry]:
    """One for a kernel's cases or, if that explains more, one for each type: uint8 and int8 may not share code."""
    whole = Inquiry(trials)
    if whole.explanations() or len(set(map(_types_of, trials))) == 1:
        return [whole]
    parts = []
    for group in _grouped(trials, _types_of):
        parts.append(part := Inquiry(group))
        if not any(found.outline.weighed(found.evidence).proven for found in part.explanations()):
            return [whole]
    return parts


def inquiries_into(trials: list[Trial]) -> list[Inquiry]:
    """One for each kernel of an operator that has failing cases."""
    return [inquiry for own in _grouped(trials, _kernel_of) for inquiry in _inquiries(own)]
