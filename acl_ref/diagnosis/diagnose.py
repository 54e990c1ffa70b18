"""Why another back end's output differs from the reference."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..call import Call, as_call
from ..checks import Array
from ..errors import BadValueError
from ..formats import TensorLike
from .catalogue import checked_accept
from .evidence import BITS_FOR_A_CAUSE
from .fits import Fit, causes_in, one_of_each, suspects_in, worth_stating
from .measurement.measure import measurement_of
from .measurement.proposals import measure_proposals
from .measurement.result import Measurement
from .mismatches import Mismatches, describe, steps_apart
from .mistakes.structure import other_target
from .separate import Separation, separation
from .tolerance import FloatBound
from .traits.of_elements import shared_by_elements
from .traits.shared import Shared
from .trial import Trial
from .wording import MOST_FITS_SHOWN, cause_lines, device_note, fit_names, percent, target_names


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """The verdict on one output of a back end. Its truth value is `passes`, and printing it gives the report."""

    trial: Trial
    fits: list[Fit] = field(default_factory=list)  # the explanations that have evidence, best first
    weak_fits: list[Fit] = field(default_factory=list)  # they reproduce the output, but might by chance
    accepted_fit: Fit | None = None
    joint: bool = False  # whether the fits were chosen together with other cases

    def __bool__(self) -> bool:
        return self.passes

    @property
    def call(self) -> Call:
        """The call that should have given the output."""
        return self.trial.call

    @property
    def actual(self) -> Array:
        """The back end's output."""
        return self.trial.actual

    @property
    def expected(self) -> Array | None:
        """The reference's output, or None for a call that the reference refuses."""
        return self.trial.expected

    @property
    def problem(self) -> str | None:
        """Why the outputs cannot be compared element by element, such as a wrong shape; else None."""
        return self.trial.problem

    @property
    def allowed(self) -> float | FloatBound:
        """The tolerance that was applied: one number, or for float sums a bound for each element."""
        return self.trial.allowed

    @property
    def tolerance(self) -> float:
        """The largest difference that still matches, in any element."""
        return float(self.allowed.error.max(initial=0)) if isinstance(self.allowed, FloatBound) else self.allowed

    @property
    def wrapped(self) -> list[str]:
        """The operations, such as "multiplying", in which the reference's own int32 lanes wrapped. Mostly none."""
        return self.trial.reference.wrapped if self.trial.reference else []

    @property
    def matches(self) -> bool:
        """Whether every element equals the reference's, to within the tolerance."""
        return self.trial.matches

    @property
    def accepted(self) -> bool:
        """Whether the output differs, but only by accepted causes."""
        return self.accepted_fit is not None

    @property
    def passes(self) -> bool:
        """Whether the output matches or is accepted."""
        return self.matches or self.accepted

    @property
    def count(self) -> int:
        """How many elements do not match. If the outputs cannot be compared, that is all of them."""
        return int(np.count_nonzero(self.trial.wrong)) or (0 if self.matches else self.actual.size)

    @property
    def largest(self) -> float:
        """The largest gap; 0 for a match, and infinite if the outputs cannot be compared."""
        if self.matches:
            return 0
        return self.mismatches.largest if self.mismatches else math.inf

    @property
    def targets(self) -> list[str]:
        """Every target whose output equals the actual one."""
        return self.trial.targets

    @property
    def causes(self) -> list[str]:
        """The causes that reproduce the output exactly, and not by chance; best first."""
        return causes_in(self.fits)

    @property
    def suspects(self) -> list[str]:
        """Causes that reproduce the output too, or help to, but that these data cannot confirm."""
        return suspects_in(self.fits, self.weak_fits)

    @cached_property
    def mismatches(self) -> Mismatches | None:
        """How large the mismatches are and where they fall; None if there are none, or if there is a `problem`."""
        if self.expected is None or self.problem or self.matches:
            return None
        return describe(self.call, self.actual, self.expected, self.trial.wrong)

    @cached_property
    def measurement(self) -> Measurement | None:
        """If there is no cause: the scale, zero point, stage or operator that the output implies. Otherwise None."""
        if self.expected is None or self.trial.mistyped or not self._is_unexplained:
            return None
        if self.call.operator == "generate_proposals":  # which may also have too many or too few rows
            return measure_proposals(self.call, self.actual, self.expected)
        if self.problem:
            return None
        return measurement_of(self.call, np.where(self.trial.wrong, self.actual, self.expected), self.expected)

    @cached_property
    def shared(self) -> Shared | None:
        """If there is no cause: what the wrong elements have in common that the right ones lack. Otherwise None."""
        return shared_by_elements([self.trial]) if not self.problem and self._is_unexplained else None

    @property
    def _is_unexplained(self) -> bool:
        """Whether the output is wrong, and no cause has evidence enough to rule out other faults."""
        if self.passes:
            return False
        return not self._well_supported if self.fits else not self.targets

    @cached_property
    def separation(self) -> Separation | None:
        """If the output leaves a doubt, a call that tells the causes apart or confirms the suspects."""
        fits = worth_stating(self.fits or self.weak_fits)[:MOST_FITS_SHOWN]
        decided = bool(self.fits) and (fits[0].harmless or (len(fits) == 1 and self._well_supported))
        if decided or not fits or self.problem:
            return None
        return separation(self.call, [fit.unmarked() for fit in (*fits, self._near_miss) if fit])

    @property
    def _near_miss(self) -> Fit | None:
        """The near miss that leaves this output with only suspects, if there is one."""
        return self.trial.weighing.near_miss if self.weak_fits and not self.fits else None

    @property
    def _well_supported(self) -> bool:
        """False if the best cause is only named because the call is a minimal example."""
        return self.joint or any(fit.proven for fit in self.trial.weighing.with_evidence(self.fits))

    @property
    def summary(self) -> str:
        """The verdict in a few words."""
        if self.matches:
            return "matches"
        if self.accepted_fit:
            return f"accepted: {self.accepted_fit.name}"
        equal = [f"equals {target_names(self.targets, ', ')}"] if self.targets else []
        causes = fit_names([fit for fit in self.fits if not (equal and fit.name == other_target.name)])
        doubt = f"undecided, perhaps {', '.join(self.suspects[:3])}" if self.weak_fits else "no known cause"
        return "; ".join(filter(None, [*equal, causes])) or doubt

    def differences(self) -> Array:
        """Subtract the reference's output from the back end's.

        Returns:
            The difference of each element in steps (ulps for floats), and 0 where the element matches.

        Raises:
            BadValueError: If the outputs cannot be compared element by element.
        """
        if self.expected is None or self.problem:
            raise BadValueError(f"there are no differences by element, since {self.problem}")
        return np.where(self.trial.wrong, steps_apart(self.actual, self.expected), 0)

    def as_dict(self) -> dict[str, Any]:
        """The diagnosis as plain values, for JSON."""
        found, apart = self.mismatches, self.separation
        return {
            "operator": self.call.operator,
            "target": self.call["target"],
            "matches": self.matches,
            "passes": self.passes,
            "problem": self.problem,
            "size": self.actual.size,
            "count": self.count,
            "tolerance": self.tolerance,
            "histogram": {str(difference): n for difference, n in found.histogram.items()} if found else {},
            "first": [_plain(m._asdict() | {"exact": float(m.exact)}) for m in found.first] if found else [],
            "places": [place._asdict() for place in found.places] if found else [],
            "targets": self.targets,
            "causes": self.causes,
            "suspects": self.suspects,
            "fits": [
                {"causes": [c.name for c in fit.causes], "fixes": [c.fix for c in fit.causes]} for fit in self.fits
            ],
            "measurement": self.measurement and _plain(self.measurement.as_dict()),
            "shared": self.shared and self.shared.as_dict(),
            "separation": _plain(apart._asdict() | {"call": repr(apart.call)}) if apart else None,
            "wrapped": self.wrapped,
        }

    def __str__(self) -> str:
        lines = self.difference_lines()
        if not self.matches:
            lines += self._cause_lines() + self._clues() + self.further_lines()
        if self.wrapped:
            doing = " and ".join(self.wrapped)
            lines.append(f"Note: the reference's own int32 lanes wrapped while {doing}, as the real kernel's do.")
        return "\n".join(lines)

    __repr__ = __str__

    def difference_lines(self) -> list[str]:
        """The report's first part: how the outputs differ."""
        title, size = f"{self.call.operator} on {self.call['target']}", self.actual.size
        within = f" (tolerance {self.tolerance:.3g})" if self.tolerance else ""
        within = " (within each element's float bound)" if isinstance(self.allowed, FloatBound) else within
        if self.matches:
            return [f"{title}: all {size:,} elements match{within}."]
        if self.mismatches is None:
            return [f"{title}: {self.problem}.", *self._headlines()]
        return [
            f"{title}: {self.count:,} of {size:,} elements differ ({percent(self.count / size)}){within}.",
            *self._headlines(),
            *_mismatch_lines(self.mismatches, np.asarray(self.expected).dtype.kind == "f"),
            *self._findings(),
        ]

    def _headlines(self) -> list[str]:
        """The lines that go first: that a GPU may give this output, that it is accepted, or that a target gives it."""
        lines = device_note(self.fits) + ([f"Accepted: {self.accepted_fit.name}."] if self.accepted_fit else [])
        # A few values may equal another target's by chance. That is only worth saying if nothing else fits them.
        has_evidence = sum(self.trial.weighing.evidence) >= BITS_FOR_A_CAUSE
        if self.targets and (has_evidence or not any(fit.specific for fit in (*self.fits, *self.weak_fits))):
            lines.append(f"Your output is exactly that of {target_names(self.targets)}.")
        return lines

    def _findings(self) -> Iterator[str]:
        """Describe the values, such as bounds, that the best fit took from the output."""
        for fit in self.fits[:1]:
            for cause, _, variant in fit.parts:
                if variant.finding:
                    yield variant.finding(np.asarray(self.trial.search.output_of(fit.without(cause.name))), self.actual)

    def _cause_lines(self) -> list[str]:
        """The report's lines on the causes, or else on the suspects, or else that no known cause fits."""
        if self.fits:
            return cause_lines(self.fits) + ([] if self._well_supported else ["That rests on very few values."])
        if self.weak_fits:
            title = "These data cannot decide on a cause. The following would give this output, but so might chance:"
            lines = [title, f"  {fit_names([fit.unmarked() for fit in worth_stating(self.weak_fits)])}"]
            if self._near_miss:
                ((cause, _, variant),) = self._near_miss.parts
                lines.append(f"So would a near miss, in which {variant.label or cause.what}.")
            return lines
        if self.accepted or self.targets:
            return []
        others = ", together with the other cases" if self.joint else ""
        return [f"No known cause reproduces this output{others}. `explain` traces any one element."]

    def _clues(self) -> list[str]:
        """What can be said without a cause: what the output implies, and what the wrong elements share."""
        found = self.measurement
        # Beside the causes of a minimal example, a measurement that found nothing would only distract.
        measured = found.lines() if found and (found.fault_in or found.readings or not self.fits) else []
        return measured + (self.shared.lines() if self.shared else [])

    def further_lines(self) -> list[str]:
        """The report's last part: what to run next, if the causes leave a doubt."""
        if self.separation:
            return self.separation.lines()
        if sum(fit.specific for fit in self.fits) > 1 and not (self.problem or self.fits[0].harmless):
            return ["They gave the same output on every edge case tried, so for this call they may be one fault."]
        return []


def _plain(value: object) -> object:
    """Make a value fit for JSON, which has no infinity and no NaN, by turning those into text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _mismatch_lines(found: Mismatches, floats: bool) -> list[str]:
    """The report's histogram, its first few mismatches, and the places where mismatches fall."""
    labels = {-5: "-5 or less", 5: "+5 or more"}
    bins = ", ".join(f"{labels.get(d, f'{d:+}')}: {n:,}" for d, n in found.histogram.items())
    lines = [f"Actual - expected{', in ulps' if floats else ''}: {bins}. Largest gap: {found.largest:.7g}."]
    lines.append("First mismatches:")
    for m in found.first:
        inputs = ", ".join(
            f"{name} {value:.9g}" if isinstance(value, float) else f"{name} {value}" for name, value in m.inputs.items()
        )
        lines.append(
            f"  {m.at}: got {m.actual:.10g}, expected {m.expected:.10g} (exact {float(m.exact):.10g}); {inputs}"
        )
    if found.places:
        lines.append("Where they fall:")
    for name, mismatches, out_of, share in found.places:
        sampled = "" if out_of == found.count else " sampled"
        context = "" if share is None else f"; that is {percent(share)} of the output"
        lines.append(f"  {name}: {mismatches:,} of {out_of:,}{sampled}{context}")
    return lines


def judged_alone(trial: Trial, accept: Collection[str]) -> Diagnosis:
    """Search for the causes of one output, and judge them by the evidence of that output alone."""
    ranked = sorted(trial.weighing.with_evidence(trial.fits), key=Fit.rank)
    fits = [fit for fit in ranked if fit.proven]
    weak = [fit for fit in ranked if not (fit.proven or fit.loose) and all(p.variant.distinctive for p in fit.parts)]
    if weak and trial.weighing.is_minimal:  # so small an example can show no more than this
        fits = sorted([*fits, *(fit.unmarked() for fit in weak if len(fit.parts) == 1)], key=Fit.rank)
    # Suspects are only worth listing if no proven cause gives exactly this output, or allows it on a correct device.
    is_settled = any(fit.harmless or not fit.loose for fit in one_of_each(fits))
    return Diagnosis(trial, one_of_each(fits), [] if is_settled else one_of_each(weak), trial.accepted_fit(accept))


def diagnose(
    actual: TensorLike | tuple[TensorLike, ...],
    operator: object,
    /,
    *args: object,
    tolerance: float | None = None,
    accept: Iterable[str] = (),
    **kwargs: object,
) -> Diagnosis:
    """Compare a back end's output with `operator(*args, **kwargs)`, and name the cause of any difference.

    Args:
        actual: The back end's output, or a tuple of them for an operator that has several. Values are compared whatever
            their integer type. A QTensor must also have the right quantization.
        operator: One of acl_ref's operators, or its name. A `Call` may take the place of it and its arguments.
        *args: The operator's positional arguments.
        tolerance: The largest difference that still matches. By default none does, except in float sums, which have a
            bound for each element.
        accept: The names of causes. An output that these causes reproduce exactly passes, though it does not match.
        **kwargs: The operator's keyword arguments, such as `target`.

    Returns:
        A `Diagnosis`, which is true if the output passes. Print it for the report.

    Raises:
        BadValueError: If the operator refuses the call, `accept` names an unknown cause, or `tolerance` is negative,
            not finite, or so large that every output would match.
        BadTypeError: If `actual` is not an array of numbers, or holds floats where the operator gives integers.
    """
    return judged_alone(Trial(actual, as_call(operator, args, kwargs), tolerance), checked_accept(accept))
