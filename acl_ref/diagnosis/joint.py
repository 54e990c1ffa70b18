"""One verdict on many outputs of a back end."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ..call import Call
from ..errors import AclRefError, bad_type, bad_value
from ..formats import TensorLike
from ..targets import TARGETS
from .catalogue import checked_accept
from .diagnose import Diagnosis, judged_alone
from .fits import Fit, causes_in, one_of_each, suspects_in
from .inquiry import Inquiry, TestedTheory, inquiries_into
from .traits.of_calls import shared_by_calls
from .traits.of_elements import shared_by_elements
from .traits.shared import Shared
from .trial import Trial, UnjudgedTrial
from .wording import cause_lines, device_note, fit_names, target_names

_MOST_MEASURED = 6  # failing cases of an operator, among which one with a definite measurement is sought


@dataclass(frozen=True, eq=False)
class Finding:
    """The verdict on the cases of one operator, of which at least one does not pass."""

    operator: str
    diagnoses: list[Diagnosis]  # of all its cases
    targets: list[str]  # that give all its outputs
    fits: list[Fit]
    weak_fits: list[Fit]
    # If there is no cause: the fits that reproduce most of the failing cases, and how many each does.
    partial: list[tuple[Fit, int]] = field(default_factory=list)

    @property
    def cases(self) -> int:
        """How many cases the operator has, passing or not."""
        return len(self.diagnoses)

    @property
    def failing(self) -> int:
        """How many of the cases do not pass."""
        return sum(not diagnosis.passes for diagnosis in self.diagnoses)

    @cached_property
    def shared(self) -> list[Shared]:
        """If there is no cause: what the failing cases have in common, and what their wrong elements have."""
        if self.fits or self.targets:
            return []
        valid = [diagnosis for diagnosis in self.diagnoses if diagnosis.expected is not None]
        of_cases = shared_by_calls([d.call for d in valid], [not d.passes for d in valid])
        of_elements = shared_by_elements([d.trial for d in valid if not d.passes])
        return [found for found in (of_cases, of_elements) if found.traits]

    @cached_property
    def measured(self) -> Diagnosis | None:
        """If there is no cause: the failing case whose measurement says most, of those with the most wrong elements."""
        unexplained = [d for d in self.diagnoses if not (d.passes or d.fits or self.fits)]
        best = None
        for diagnosis in sorted(unexplained, key=lambda d: -d.count)[:_MOST_MEASURED]:
            if (found := diagnosis.measurement) and found.fault_in:
                if found.is_definite:
                    return diagnosis
                best = diagnosis if best is None else best
        return best

    def lines(self) -> list[str]:
        """The report on this operator's causes or, without a cause, on what its failures share and imply."""
        if self.fits:
            return device_note(self.fits) + cause_lines(self.fits)
        if self.weak_fits:
            suspects = fit_names([fit.unmarked() for fit in self.weak_fits])
            lines = [f"These cases cannot decide on a cause. They fit {suspects}, but might by chance."]
        else:
            lines = ["No known cause reproduces all the failing cases and agrees with the passing ones."]
            lines += [f"  {fit.name} reproduces {count:,} of them, but not the rest." for fit, count in self.partial]
        lines += [line for shared in self.shared for line in shared.lines()]
        if self.measured is not None and self.measured.measurement:
            lines.append(f"Measured on one case, which is wrong in {self.measured.count:,} of its elements:")
            lines += [f"  {line}" for line in self.measured.measurement.lines()]
        return lines

    def as_dict(self) -> dict[str, object]:
        """The finding as plain values, for JSON."""
        return {
            "operator": self.operator,
            "cases": self.cases,
            "failing": self.failing,
            "causes": causes_in(self.fits),
            "shared": [shared.as_dict() for shared in self.shared],
            "measurement": None if self.measured is None else self.measured.as_dict()["measurement"],
        }


@dataclass(frozen=True, eq=False, repr=False)
class JointDiagnosis:
    """The verdict on many outputs of a back end. Its truth value is `passes`, and printing it gives the report."""

    diagnoses: list[Diagnosis]  # of each case, with only the causes that hold for the others too
    findings: list[Finding]  # for each operator with a case that does not pass

    def __bool__(self) -> bool:
        return self.passes

    @property
    def matches(self) -> bool:
        """Whether there are cases, and every one of them matches."""
        return bool(self.diagnoses) and all(diagnosis.matches for diagnosis in self.diagnoses)

    @property
    def passes(self) -> bool:
        """Whether there are cases, and every one of them matches or is accepted."""
        return bool(self.diagnoses) and not self.failing

    @property
    def failing(self) -> list[int]:
        """The indices of the cases that do not pass, those that could not be judged included."""
        return [index for index, diagnosis in enumerate(self.diagnoses) if not diagnosis.passes]

    @property
    def unjudged(self) -> dict[int, str]:
        """The reason for each case that could not be judged, by the case's index."""
        trials = enumerate(diagnosis.trial for diagnosis in self.diagnoses)
        return {index: str(trial.error) for index, trial in trials if isinstance(trial, UnjudgedTrial)}

    @property
    def clearest(self) -> Diagnosis:
        """The failing case that shows most: one with the best cause, else the best measurement or most errors."""
        best_cause, measured = self.causes[:1], [finding.measured for finding in self.findings]
        failing = [self.diagnoses[index] for index in self.failing] or self.diagnoses
        return max(failing, key=lambda found: (found.causes[:1] == best_cause, found in measured, found.count))

    @property
    def targets(self) -> list[str]:
        """Every target that gives all of the outputs."""
        return _shared_targets([diagnosis.trial for diagnosis in self.diagnoses])

    @property
    def causes(self) -> list[str]:
        """The causes' names, best first. With several operators, each one's best comes before any runner-up."""
        by_weight = sorted(self.findings, key=lambda finding: -finding.failing)
        ranked = [(place, fit) for finding in by_weight for place, fit in enumerate(finding.fits)]
        return causes_in(fit for _, fit in sorted(ranked, key=lambda entry: entry[0]))

    @property
    def suspects(self) -> list[str]:
        """The causes that reproduce the outputs too, or help to, but that these cases cannot confirm."""
        return list(dict.fromkeys(name for f in self.findings for name in suspects_in(f.fits, f.weak_fits)))

    @property
    def shared(self) -> list[Shared]:
        """For the operators without a cause: what their failing cases, and their wrong elements, have in common."""
        return [shared for finding in self.findings for shared in finding.shared]

    def as_dict(self) -> dict[str, object]:
        """The verdict as plain values, for JSON."""
        return {
            "matches": self.matches,
            "passes": self.passes,
            "failing": self.failing,
            "unjudged": [{"case": index, "reason": reason} for index, reason in self.unjudged.items()],
            "targets": self.targets,
            "causes": self.causes,
            "suspects": self.suspects,
            "findings": [finding.as_dict() for finding in self.findings],
        }

    def __str__(self) -> str:
        total, unjudged, targets = len(self.diagnoses), self.unjudged, [] if self.matches else self.targets
        if self.matches:
            return f"All {total:,} cases match."
        differing = len(self.failing) - len(unjudged)
        lines = [f"All {total:,} cases pass." if self.passes else f"{differing:,} of {total:,} cases differ."]
        lines += [f"Case {index} could not be judged: {reason}." for index, reason in unjudged.items()]
        accepted = Counter(d.accepted_fit.name for d in self.diagnoses if d.accepted_fit)
        lines += [f"{count:,} are accepted as {name}." for name, count in accepted.most_common()]
        if targets:
            lines.append(f"Your outputs are exactly those of {target_names(targets)}.")
        for finding in self.findings:
            own_targets = [] if targets else finding.targets
            equal = f" Every output is exactly that of {target_names(own_targets)}." if own_targets else ""
            if finding.cases < total or equal:
                lines.append(f"{finding.operator}: {finding.failing:,} of {finding.cases:,} cases differ.{equal}")
            lines += finding.lines()
        return "\n".join(lines)

    __repr__ = __str__


def _shared_targets(trials: list[Trial]) -> list[str]:
    """The targets that give all these outputs. The failing cases are tried first, since they rule out most."""
    failing_first = sorted(trials, key=lambda trial: trial.matches)
    return [target for target in TARGETS if all(trial.equals_target(target) for trial in failing_first)]


class _Verdict(NamedTuple):
    """A theory for one kernel, and its fit with each cause marked as proven or not."""

    theory: TestedTheory
    fit: Fit


def _verdicts(theories_by_kernel: list[list[TestedTheory]]) -> list[_Verdict]:
    """Judge each theory, and sort the best first. The evidence for a set of causes adds up over the kernels."""
    with_same_causes = defaultdict[frozenset[str], list[TestedTheory]](list)
    for theories in theories_by_kernel:
        for theory in {theory.overall.names: theory for theory in reversed(theories)}.values():
            with_same_causes[theory.overall.names].append(theory)

    def verdict(theory: TestedTheory) -> _Verdict:
        alike = with_same_causes[theory.overall.names]
        return _Verdict(theory, theory.overall.with_evidence(lambda name: sum(other.evidence(name) for other in alike)))

    def order(theory: TestedTheory) -> tuple[object, ...]:
        return theory.overall.rank().kind, -sum(len(other.fits) for other in with_same_causes[theory.overall.names])

    return list(map(verdict, sorted(chain.from_iterable(theories_by_kernel), key=order)))


def _for_most_cases(inquiries: list[Inquiry], failing: int) -> list[_Verdict]:
    """The best theory of each kernel, complete or not, if together they reproduce most of the failing cases."""
    best = [inquiry.explanations()[:1] or inquiry.nearest() for inquiry in inquiries]
    proven = [verdict for verdict in _verdicts(best) if verdict.fit.proven]
    return proven if 2 * sum(len(verdict.theory.fits) for verdict in proven) > failing else []


def _fits_for(trial: Trial, verdicts: list[_Verdict]) -> list[Fit]:
    """The fits that the joint verdicts give one case, in their order, without causes that do not act in that case."""
    fits = []
    for theory, overall in verdicts:
        if (own := theory.fits.get(trial)) is None:
            continue
        for cause in own.causes:
            if len(own.parts) > 1 and trial.search.reproduces(own.without(cause.name)):
                own = own.without(cause.name)
        parts = (part for cause in overall.causes for part in own.parts if part.cause.name == cause.name)
        fits.append(Fit(tuple(parts), overall.unproven & own.names))
    return one_of_each(fits)


def _judged_together(trials: list[Trial], diagnoses: dict[Trial, Diagnosis]) -> Finding:
    """Judge the cases of one operator, of which some fail. Their entries in `diagnoses` get the causes that hold."""
    unaccepted = [trial for trial in trials if not diagnoses[trial].accepted]
    inquiries = inquiries_into(unaccepted)
    failing = [trial for inquiry in inquiries for trial in inquiry.failing]
    explained = [inquiry.explanations() for inquiry in inquiries]

    # If one kernel has an unknown fault, that may be behind the other kernels' failures too, so no cause is named.
    verdicts = _verdicts(explained) if all(explained) else []
    proven = [verdict for verdict in verdicts if verdict.fit.proven]
    settled = {trial for theory, fit in proven if fit.harmless or not fit.loose for trial in theory.fits}
    doubtful = [verdict for verdict in verdicts if not (verdict.fit.loose or settled & verdict.theory.fits.keys())]
    partial = [] if all(explained) else _for_most_cases(inquiries, len(failing))

    for trial in failing:
        diagnoses[trial] = Diagnosis(trial, _fits_for(trial, proven or partial), _fits_for(trial, doubtful), joint=True)
    return Finding(
        trials[0].call.operator,
        [diagnoses[trial] for trial in trials],
        _shared_targets(unaccepted),
        one_of_each(verdict.fit for verdict in proven),
        one_of_each(verdict.fit for verdict in doubtful),
        [(fit, len(theory.fits)) for theory, fit in partial],
    )


def _accepted_fits(trials: list[Trial], accept: Collection[str]) -> dict[Trial, Fit | None]:
    """For each case of one operator, the fit of accepted causes that explains its mismatch, if there is one.

    A variant whose cause has acted in one case is also accepted in the other cases that it reproduces.
    """
    fits = {trial: trial.accepted_fit(accept) for trial in trials}
    have_acted = list(dict.fromkeys(fit.keys for fit in fits.values() if fit and not fit.loose))
    for trial in trials:
        if fits[trial] is None and not trial.matches:
            fits[trial] = next(filter(None, map(trial.fit_of, have_acted)), None)
    return fits


def judged_jointly(trials: list[Trial], accept: Collection[str]) -> JointDiagnosis:
    """Give one verdict on these compared outputs. `accept` holds names that `checked_accept` has validated."""
    diagnoses = {trial: Diagnosis(trial, joint=True) for trial in trials}
    by_operator = defaultdict[str, list[Trial]](list)
    for trial in trials:
        if not isinstance(trial, UnjudgedTrial):
            by_operator[trial.call.operator].append(trial)
    findings = []
    for operator, own in by_operator.items():
        for trial, fit in _accepted_fits(own, accept).items():
            if fit is not None:
                diagnoses[trial] = Diagnosis(trial, [fit], accepted_fit=fit, joint=True)
        if all(diagnoses[trial].passes for trial in own):
            continue
        if len(own) == 1:
            alone = diagnoses[own[0]] = judged_alone(own[0], ())
            findings.append(Finding(operator, [alone], alone.targets, alone.fits, alone.weak_fits))
        else:
            findings.append(_judged_together(own, diagnoses))
    return JointDiagnosis(list(diagnoses.values()), findings)


def _trials_of(cases: object, tolerance: float | None) -> Iterator[Trial]:
    """Validate the `cases` argument, and compare each output with the reference's."""
    if not isinstance(cases, Iterable):
        raise bad_type("cases", cases, "a list of (actual, call) pairs, where a call is an acl.Call")
    for index, case in enumerate(cases):
        if not (isinstance(case, tuple | list) and len(case) == 2 and isinstance(case[1], Call)):
            raise bad_type(f"cases[{index}]", case, "an (actual, call) pair, where the call is an acl.Call")
        try:
            yield Trial(case[0], case[1], tolerance)
        except AclRefError as error:
            yield UnjudgedTrial(case[1], error)


def diagnose_all(
    cases: Iterable[tuple[TensorLike, Call]], *, tolerance: float | None = None, accept: Iterable[str] = ()
) -> JointDiagnosis:
    """Give one verdict on many outputs of one back end.

    For each operator, a cause counts only if it reproduces all the failing cases and agrees with the passing ones. So
    give the passing cases too.

    Args:
        cases: Pairs of the back end's output and the `Call` that should have given it. They may mix operators.
        tolerance: The largest difference that still matches, as for `diagnose`.
        accept: The names of causes. An output that these causes reproduce exactly passes, though it does not match.

    Returns:
        A `JointDiagnosis`, which is true if every case passes. A case that cannot be judged, such as one whose output
        is no array, does not pass and is listed in `unjudged`.

    Raises:
        BadValueError: If there are no cases, or `accept` names an unknown cause.
        BadTypeError: If a case is not such a pair.
        AclRefError: The first case's own error, if no case at all can be judged.
    """
    accepted = checked_accept(accept)
    trials = list(_trials_of(cases, tolerance))
    if not trials:
        raise bad_value("cases", [], "at least one (actual, call) pair")
    errors = [trial.error for trial in trials if isinstance(trial, UnjudgedTrial)]
    if len(errors) == len(trials):
        raise errors[0]
    return judged_jointly(trials, accepted)
