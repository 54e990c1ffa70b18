"""One verdict on many outputs of a back end."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ..call import Call
from ..errors import bad_type, bad_value
from ..formats import TensorLike
from ..targets import TARGETS
from .catalogue import checked_accept
from .diagnose import DEVICE_NOTE, Diagnosis, judged_alone
from .fits import Fit, cause_lines, causes_in, one_of_each, suspects_in, worth_stating
from .inquiry import Inquiry, TestedTheory, inquiries_into
from .mistakes.devices import device_division
from .trial import Trial


class Finding(NamedTuple):
    """The verdict on the cases of one operator."""

    operator: str
    cases: int
    failing: int
    targets: list[str]  # that equal all its outputs
    fits: list[Fit]
    weak_fits: list[Fit]
    partial: list[tuple[Fit, int]]  # without a cause: fits for most of the failing cases, and for how many

    def lines(self) -> list[str]:
        title = f"{self.operator}: {self.failing:,} of {self.cases:,} cases differ."
        lines = [title + (f" Every output is exactly that of {' and of '.join(self.targets)}." if self.targets else "")]
        lines += [DEVICE_NOTE] * any(fit.name == device_division.name for fit in self.fits)
        if fits := worth_stating(self.fits):
            lines.append("Cause:" if len(fits) == 1 else f"{len(fits)} causes fit all the cases that they bear on:")
            return lines + [line for fit in fits for line in cause_lines(fit)]
        if self.weak_fits:
            suspects = ", ".join(fit.unmarked().name for fit in self.weak_fits)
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
        return causes_in(fit for _, fit in sorted(ranked, key=lambda entry: entry[0]))

    @property
    def suspects(self) -> list[str]:
        return list(dict.fromkeys(name for f in self.findings for name in suspects_in(f.fits, f.weak_fits)))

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


def _weighed(explained: list[list[TestedTheory]]) -> list[tuple[TestedTheory, Fit]]:
    """Best first. The evidence for a set of causes adds up over the kernels that it explains."""
    alike = defaultdict[frozenset[str], list[TestedTheory]](list)
    for explanations in explained:
        for found in {found.outline.names: found for found in reversed(explanations)}.values():
            alike[found.outline.names].append(found)

    def weighed(found: TestedTheory) -> Fit:
        return found.outline.weighed(lambda name: sum(other.evidence(name) for other in alike[found.outline.names]))

    def order(found: TestedTheory) -> tuple[object, ...]:
        return found.outline.rank()[:2], -sum(len(other.fits) for other in alike[found.outline.names])

    return [(found, weighed(found)) for found in sorted(chain.from_iterable(explained), key=order)]


def _for_most_cases(inquiries: list[Inquiry], failing: int) -> list[tuple[TestedTheory, Fit]]:
    """The best explanation of each kernel, complete or not, if together they give most of the failing cases."""
    best = [inquiry.explanations()[:1] or inquiry.nearest() for inquiry in inquiries]
    proven = [(found, fit) for found, fit in _weighed(best) if fit.proven]
    return proven if 2 * sum(len(found.fits) for found, _ in proven) > failing else []


def _fits_for(trial: Trial, verdicts: list[tuple[TestedTheory, Fit]]) -> list[Fit]:
    """The verdict's causes in its order, as far as this case needs them."""
    fits = []
    for found, verdict in verdicts:
        if trial in found.fits:
            own = {form.cause.name: form for form in found.fits[trial].forms}
            fits.append(Fit(tuple(own[c.name] for c in verdict.causes if c.name in own), verdict.unproven))
    return one_of_each(fits)


def _judged_together(trials: list[Trial], cases: int) -> tuple[Finding, dict[Trial, Diagnosis]]:
    """`trials` are those of one operator that were not accepted, and some fail."""
    inquiries = inquiries_into(trials)
    failing = [trial for inquiry in inquiries for trial in inquiry.failing]
    explained = [inquiry.explanations() for inquiry in inquiries]

    # A fault that no cause gives in one kernel may well be behind the other kernels' cases too.
    weighed = _weighed(explained) if all(explained) else []
    holding = [(found, fit) for found, fit in weighed if fit.proven]
    settled = {trial for found, fit in holding if not fit.loose for trial in found.fits}
    doubtful = [(found, fit) for found, fit in weighed if not (fit.loose or settled & found.fits.keys())]
    partial = [] if all(explained) else _for_most_cases(inquiries, len(failing))

    fits, weak_fits = (one_of_each(fit for _, fit in verdicts) for verdicts in (holding, doubtful))
    shares = [(fit, len(found.fits)) for found, fit in partial]
    finding = Finding(trials[0].call.operator, cases, len(failing), _shared_targets(trials), fits, weak_fits, shares)
    return finding, {
        trial: Diagnosis(trial, _fits_for(trial, holding or partial), _fits_for(trial, doubtful), joint=True)
        for trial in failing
    }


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
