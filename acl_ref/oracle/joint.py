"""One verdict on many outputs of a back end.

A theory is a set of causes, each with the forms that it takes. It holds if it gives every output of a kernel, the
right ones too. Theories come from searching a few failing cases, and are then only tested on the others.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import bad_type, bad_value
from ..formats import TensorLike
from ..targets import TARGETS
from .calls import Call
from .catalogue import checked_accept
from .diagnosis import DEVICE_NOTE, Diagnosis, judged_alone, names_in
from .evidence import BITS_FOR_A_CAUSE
from .fits import Fit, Key, cause_lines
from .mistakes.devices import device_division
from .trial import Trial

Theory = frozenset[Key]

_SEARCHES = 6  # failing cases of one kernel that are searched in full
_KEPT = 6  # theories that are extended to a case that they do not explain


class Explanation(NamedTuple):
    """A theory that agrees with a kernel's passing cases, and how it gives each failing one that it can."""

    theory: Theory
    fits: dict[Trial, Fit]

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.theory)

    def evidence(self, name: str) -> float:
        return sum(trial.evidence(fit, name) for trial, fit in self.fits.items())

    def as_one(self) -> Fit:
        """Each cause in one of its forms, and the best supported first."""
        forms = {form.cause.name: form for fit in reversed(self.fits.values()) for form in fit.forms}
        return Fit(tuple(forms[name] for name in sorted(forms, key=lambda name: (-self.evidence(name), name))))


class _Inquiry:
    """The cases of one kernel."""

    def __init__(self, trials: list[Trial]) -> None:
        self.failing = [trial for trial in trials if not trial.matches]
        self.passing = [trial for trial in trials if trial.matches]
        self._tested: dict[Theory, Explanation] = {}
        self._searched: list[Trial] = []
        while self.failing and not self._complete() and (witness := self._next_witness()):
            self._search(witness)
        for trial in self.failing:  # each case may show another of the runtime's own defects
            if not any(explanation.as_one().native for explanation in self._complete()):
                self._add_native_causes(trial)

    def _complete(self) -> list[Explanation]:
        return [found for found in self._tested.values() if len(found.fits) == len(self.failing)]

    def _best(self) -> list[Explanation]:
        found = (explanation for explanation in self._tested.values() if explanation.fits)
        return sorted(found, key=lambda explanation: (-len(explanation.fits), len(explanation.theory)))

    def _next_witness(self) -> Trial | None:
        """The case with the most to show among those that the best theory leaves, and a small one if there is."""
        explained = next((best.fits for best in self._best()), {})
        left = [trial for trial in self.failing if trial not in explained and trial not in self._searched]
        if not left or len(self._searched) == _SEARCHES:
            return None
        return max(
            left,
            key=lambda trial: (min(trial.evidence_alone.places + trial.evidence_alone.values, 64), -trial.actual.size),
        )

    def _search(self, witness: Trial) -> None:
        self._searched.append(witness)
        earlier, found = self._best()[:_KEPT], [fit.keys for fit in witness.fits]
        for theory in found:
            self._test(theory)
        if not self._complete():
            for theory in (explanation.theory | keys for explanation in earlier for keys in found):
                if len({name for name, _ in theory}) <= 2:
                    self._test(theory)

    def _add_native_causes(self, trial: Trial) -> None:
        so_far = next((found for found in self._best() if found.as_one().native), Explanation(frozenset(), {}))
        if trial not in so_far.fits and (fit := trial.native_fit()):
            self._test(so_far.theory | fit.keys)

    def _test(self, theory: Theory) -> None:
        if theory in self._tested:
            return
        fits = {}
        if all(trial.fit_of(theory) is not None for trial in self.passing):
            for trial in self.failing:
                if (fit := trial.fit_of(theory)) is not None:
                    fits[trial] = fit
        self._tested[theory] = Explanation(theory, fits)

    def explanations(self) -> list[Explanation]:
        """Those that give every failing case, and have no cause that they could do without."""
        complete = self._complete()
        needed = [found for found in complete if not any(other.names < found.names for other in complete)]
        if any(not found.as_one().loose for found in needed):
            needed = [found for found in needed if found.as_one().native or not found.as_one().loose]
        return sorted(needed, key=lambda found: (found.as_one().rank()[:3], len(found.theory), found.as_one().rank()))

    def nearest(self) -> Explanation | None:
        """A theory that gives most of the failing cases, but not all."""
        most = [found for found in self._best() if 2 * len(found.fits) > len(self.failing) > len(found.fits)]
        most = [found for found in most if _has_evidence(found, [found])]
        return min(most, key=lambda found: (-len(found.fits), found.as_one().rank()), default=None)


def _has_evidence(explanation: Explanation, alike: list[Explanation]) -> bool:
    """`alike` are the explanations with the same causes, one for each kernel."""
    needy = [cause.name for cause in explanation.as_one().causes if not cause.native]
    return all(sum(found.evidence(name) for found in alike) >= BITS_FOR_A_CAUSE for name in needy)


class Finding(NamedTuple):
    """The verdict on the cases of one operator."""

    operator: str
    cases: int
    failing: int
    targets: list[str]  # that equal all its outputs
    fits: list[Fit]
    weak_fits: list[Fit]
    partial: list[
        tuple[Fit, int]
    ]  # if there is no cause: those that give most of a kernel's failing cases, and how many

    def lines(self) -> list[str]:
        title = f"{self.operator}: {self.failing:,} of {self.cases:,} cases differ."
        lines = [title + (f" Every output is exactly that of {' and of '.join(self.targets)}." if self.targets else "")]
        lines += [DEVICE_NOTE] * any(fit.name == device_division.name for fit in self.fits)
        if self.fits:
            lines.append(
                "Cause:" if len(self.fits) == 1 else f"{len(self.fits)} causes fit all the cases that they bear on:"
            )
            return lines + [line for fit in self.fits for line in cause_lines(fit)]
        if self.weak_fits:
            suspects = ", ".join(fit.name for fit in self.weak_fits)
            return [*lines, f"These cases cannot decide on a cause. They fit {suspects}, but might by chance."]
        lines.append("No known cause reproduces all the failing cases and agrees with the passing ones.")
        return lines + [f"  {fit.name} reproduces {count:,} of them, but not the rest." for fit, count in self.partial]


@dataclass(frozen=True, eq=False, repr=False)
class JointDiagnosis:
    diagnoses: list[Diagnosis]  # of each case, with only the causes that hold for the others too
    findings: list[Finding]  # for each operator with a case that does not pass

    @property
    def matches(self) -> bool:
        return all(diagnosis.matches for diagnosis in self.diagnoses)

    @property
    def passes(self) -> bool:
        return all(diagnosis.passes for diagnosis in self.diagnoses)

    @property
    def failing(self) -> list[int]:
        """The indices of the cases that do not pass."""
        return [index for index, diagnosis in enumerate(self.diagnoses) if not diagnosis.passes]

    @property
    def clearest(self) -> Diagnosis:
        """The failing case that shows most: one with the best cause or, without a cause, the most wrong elements."""
        failing = [self.diagnoses[index] for index in self.failing] or self.diagnoses
        return max(failing, key=lambda found: (found.causes[:1] == self.causes[:1], found.count))

    @property
    def targets(self) -> list[str]:
        """Every target that gives all of the outputs."""
        return _shared_targets([diagnosis.trial for diagnosis in self.diagnoses])

    @property
    def causes(self) -> list[str]:
        """Best first. With several operators, each one's best comes before any runner-up."""
        by_weight = sorted(self.findings, key=lambda finding: -finding.failing)
        ranked = [(place, fit) for finding in by_weight for place, fit in enumerate(finding.fits)]
        return names_in(fit for _, fit in sorted(ranked, key=lambda entry: entry[0]))

    @property
    def suspects(self) -> list[str]:
        return names_in(fit for finding in self.findings for fit in finding.weak_fits)

    def as_dict(self) -> dict[str, object]:
        """The verdict as plain values, for JSON."""
        return {
            "matches": self.matches,
            "passes": self.passes,
            "failing": self.failing,
            "targets": self.targets,
            "causes": self.causes,
            "suspects": self.suspects,
        }

    def __str__(self) -> str:
        total, accepted = len(self.diagnoses), [d.accepted_fit.name for d in self.diagnoses if d.accepted_fit]
        if self.matches:
            return f"All {total:,} cases match."
        lines = [f"{len(self.failing):,} of {total:,} cases differ." if self.failing else f"All {total:,} cases pass."]
        lines += [f"{count:,} are accepted as {name}." for name, count in Counter(accepted).most_common()]
        if targets := self.targets:
            lines.append(f"Your outputs are exactly those of {' and of '.join(targets)}.")
        for finding in self.findings:
            own = finding._replace(targets=[]) if targets else finding
            lines += own.lines()[own.cases == total and not own.targets :]
        return "\n".join(lines)

    __repr__ = __str__


def _shared_targets(trials: list[Trial]) -> list[str]:
    failing_first = sorted(trials, key=lambda trial: trial.matches)
    return [target for target in TARGETS if all(trial.equals_target(target) for trial in failing_first)]


def _kernel_of(trial: Trial) -> tuple[object, ...]:
    """Calls that a back end runs on different code say little about each other."""
    call = trial.call
    choices = [call[name] for name in call.definition.choices]
    return call["target"], call.source.dtype.kind == "f", *choices


def _judged_together(trials: list[Trial], cases: int) -> tuple[Finding, dict[Trial, Diagnosis]]:
    """`trials` are of one operator, and some fail."""
    by_kernel = defaultdict[tuple[object, ...], list[Trial]](list)
    for trial in trials:
        by_kernel[_kernel_of(trial)].append(trial)
    inquiries = [inquiry for inquiry in map(_Inquiry, by_kernel.values()) if inquiry.failing]
    explained = [inquiry.explanations() for inquiry in inquiries]
    best_by_names = [{found.names: found for found in reversed(explanations)} for explanations in explained]

    def alike(explanation: Explanation) -> list[Explanation]:
        return [best[explanation.names] for best in best_by_names if explanation.names in best]

    strong = [[found for found in explanations if _has_evidence(found, alike(found))] for explanations in explained]
    partial: list[Explanation] = []
    if not all(explained):  # a fault that no cause gives may well be behind the other kernels' cases too
        nearest = [found[0] if found else inquiry.nearest() for inquiry, found in zip(inquiries, strong, strict=True)]
        partial = [found for found in nearest if found]
        if 2 * sum(len(found.fits) for found in partial) <= sum(len(inquiry.failing) for inquiry in inquiries):
            partial = []
        strong = explained = []
    holding = [found for explanations in strong for found in explanations]
    doubtful = [found for all_, kept in zip(explained, strong, strict=True) if not kept for found in all_]
    doubtful = [found for found in doubtful if not found.as_one().loose]
    holding.sort(key=lambda found: (found.as_one().rank()[:2], -sum(len(other.fits) for other in alike(found))))

    failing = [trial for inquiry in inquiries for trial in inquiry.failing]
    fits, weak_fits = (_one_of_each(found.as_one() for found in group) for group in (holding, doubtful))
    shares = [(found.as_one(), len(found.fits)) for found in partial]
    finding = Finding(trials[0].call.operator, cases, len(failing), _shared_targets(trials), fits, weak_fits, shares)
    diagnoses = {
        trial: Diagnosis(trial, _fits_for(trial, holding or partial), _fits_for(trial, doubtful), joint=True)
        for trial in failing
    }
    return finding, diagnoses


def _one_of_each(fits: Iterable[Fit]) -> list[Fit]:
    found: dict[frozenset[str], Fit] = {}
    for fit in fits:
        found.setdefault(fit.names, fit)
    return list(found.values())


def _fits_for(trial: Trial, explanations: list[Explanation]) -> list[Fit]:
    def in_order(explanation: Explanation) -> Fit:
        order = [cause.name for cause in explanation.as_one().causes]
        return Fit(tuple(sorted(explanation.fits[trial].forms, key=lambda form: order.index(form.cause.name))))

    return _one_of_each(in_order(found) for found in explanations if trial in found.fits)


def judged_jointly(trials: list[Trial], accept: Collection[str]) -> JointDiagnosis:
    diagnoses: dict[Trial, Diagnosis] = {}
    by_operator = defaultdict[str, list[Trial]](list)
    for trial in trials:
        accepted = trial.accepted_fit(accept)
        diagnoses[trial] = Diagnosis(trial, [accepted] if accepted else [], accepted_fit=accepted, joint=True)
        by_operator[trial.call.operator].append(trial)
    findings = []
    for operator, own in by_operator.items():
        failing = [trial for trial in own if not diagnoses[trial].passes]
        if len(own) == 1 and failing:
            alone = diagnoses[own[0]] = judged_alone(own[0], ())
            findings.append(Finding(operator, 1, 1, alone.targets, alone.fits, alone.weak_fits, []))
        elif failing:
            finding, judged = _judged_together([trial for trial in own if not diagnoses[trial].accepted], len(own))
            findings.append(finding)
            diagnoses |= judged
    return JointDiagnosis(list(diagnoses.values()), findings)


def _checked_cases(cases: object) -> Iterator[tuple[object, Call]]:
    allowed = "a list of (actual, call) pairs, where a call is an acl.Call"
    if not isinstance(cases, Iterable):
        raise bad_type("cases", cases, allowed)
    for index, case in enumerate(cases):
        if not (isinstance(case, tuple | list) and len(case) == 2 and isinstance(case[1], Call)):
            raise bad_type(f"cases[{index}]", case, "an (actual, call) pair, where the call is an acl.Call")
        yield case[0], case[1]


def diagnose_all(
    cases: Iterable[tuple[TensorLike, Call]], *, tolerance: float | None = None, accept: Iterable[str] = ()
) -> JointDiagnosis:
    """One verdict on many (actual, call) pairs of one back end. Give it the passing cases too.

    For each operator, a cause counts if it reproduces all the failing cases and agrees with the passing ones.
    """
    accepted = checked_accept(accept)
    trials = [Trial(actual, call, tolerance) for actual, call in _checked_cases(cases)]
    if not trials:
        raise bad_value("cases", [], "at least one (actual, call) pair")
    return judged_jointly(trials, accepted)
