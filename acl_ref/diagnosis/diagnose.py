"""Why another back end's output differs from the reference."""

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
from .fits import Fit, cause_lines, causes_in, one_of_each, suspects_in, worth_stating
from .measurement import Measurement, measurement_of
from .mismatches import Mismatches, describe, steps_apart
from .mistakes.devices import device_division
from .mistakes.structure import other_target
from .separate import Separation, separation
from .tolerance import FloatBound
from .trial import Trial

DEVICE_NOTE = "On a GPU this is no bug: the OpenCL specification allows this output (device-division)."


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    trial: Trial
    fits: list[Fit] = field(default_factory=list)  # those with evidence, best first
    weak_fits: list[Fit] = field(default_factory=list)  # they reproduce the output, but might by chance
    accepted_fit: Fit | None = None
    joint: bool = False  # other cases had a say in the fits

    @property
    def call(self) -> Call:
        return self.trial.call

    @property
    def actual(self) -> Array:
        return self.trial.actual

    @property
    def expected(self) -> Array | None:
        """None for a call that the reference refuses."""
        return self.trial.expected

    @property
    def problem(self) -> str | None:
        """Why the outputs cannot be compared element by element."""
        return self.trial.problem

    @property
    def allowed(self) -> float | FloatBound:
        return self.trial.allowed

    @property
    def tolerance(self) -> float:
        """The largest difference that matches in any element's sum."""
        return float(self.allowed.error.max(initial=0)) if isinstance(self.allowed, FloatBound) else self.allowed

    @property
    def wrapped(self) -> list[str]:
        """What the reference was doing when its own int32 lanes wrapped."""
        return self.trial.reference.wrapped if self.trial.reference else []

    @property
    def matches(self) -> bool:
        return self.trial.matches

    @property
    def accepted(self) -> bool:
        """Whether the output differs, but only by accepted causes."""
        return self.accepted_fit is not None

    @property
    def passes(self) -> bool:
        return self.matches or self.accepted

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.trial.wrong)) or (0 if self.matches else self.actual.size)

    @property
    def largest(self) -> float:
        """The largest gap; 0 for a match, and infinite if the outputs cannot be compared."""
        return self.mismatches.largest if self.mismatches else 0 if self.matches else math.inf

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
        if self.expected is None or self.problem or self.matches:
            return None
        return describe(self.call, self.actual, self.expected, self.trial.wrong)

    @cached_property
    def measurement(self) -> Measurement | None:
        """If there is no cause: what the output of a layer or a stage shows, when set against the right sums."""
        if self.expected is None or self.problem or self.passes or self.fits or self.targets:
            return None
        return measurement_of(self.call, np.where(self.trial.wrong, self.actual, self.expected), self.expected)

    @cached_property
    def separation(self) -> Separation | None:
        """If the output leaves a doubt, a call that tells the causes apart or confirms the suspects."""
        fits = worth_stating(self.fits or self.weak_fits)
        decided = len(worth_stating(self.fits)) == 1 and self._well_supported
        return None if decided or not fits or self.problem else separation(self.call, [fit.unmarked() for fit in fits])

    @property
    def _well_supported(self) -> bool:
        return self.joint or self.trial.weighed(self.fits[0]).proven

    @property
    def summary(self) -> str:
        """The verdict in a few words."""
        if self.matches:
            return "matches"
        if self.accepted_fit:
            return f"accepted: {self.accepted_fit.name}"
        equal = [f"equals {', '.join(self.targets)}"] if self.targets else []
        causes = ", ".join(fit.name for fit in self.fits if not (equal and fit.name == other_target.name))
        doubt = f"undecided, perhaps {', '.join(self.suspects[:3])}" if self.weak_fits else "no known cause"
        return "; ".join(filter(None, [*equal, causes])) or doubt

    def differences(self) -> Array:
        """actual - expected in steps (ulps for floats), and 0 where they match."""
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
            "measurement": self.measurement and self.measurement.as_dict(),
            "separation": _plain(apart._asdict() | {"call": repr(apart.call)}) if apart else None,
            "wrapped": self.wrapped,
        }

    def __str__(self) -> str:
        lines = self.difference_lines() + ([] if self.matches else self._cause_lines() + self.further_lines())
        if self.wrapped:
            doing = " and ".join(self.wrapped)
            lines.append(f"Note: the reference's own int32 lanes wrapped while {doing}, as ACL's do.")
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
            f"{title}: {self.count:,} of {size:,} elements differ ({_percent(self.count / size)}){within}.",
            *self._headlines(),
            *_mismatch_lines(self.mismatches, np.asarray(self.expected).dtype.kind == "f"),
            *self._findings(),
        ]

    def _headlines(self) -> list[str]:
        lines = [f"Accepted: {self.accepted_fit.name}."] if self.accepted_fit else []
        if self.targets:
            lines.append(f"Your output is exactly that of {' and of '.join(self.targets)}.")
        return lines + [DEVICE_NOTE] * any(fit.name == device_division.name for fit in self.fits)

    def _findings(self) -> Iterator[str]:
        for fit in self.fits[:1]:
            for cause, _, variant in fit.forms:
                if variant.finding:
                    yield variant.finding(np.asarray(self.trial.search.output_of(fit.without(cause.name))), self.actual)

    def _cause_lines(self) -> list[str]:
        if fits := self.fits:
            title = "Cause:" if len(fits) == 1 else f"{len(fits)} causes each reproduce this output:"
            doubt = [] if self._well_supported else ["That rests on very few values."]
            return [title, *(line for fit in fits for line in cause_lines(fit)), *doubt]
        if self.weak_fits:
            title = "These data cannot decide on a cause. The following would give this output, but so might chance:"
            return [title, *(f"  {fit.name}" for fit in map(Fit.unmarked, worth_stating(self.weak_fits)))]
        if self.accepted or self.targets:
            return []
        others = ", together with the other cases" if self.joint else ""
        return [f"No known cause reproduces this output{others}. `explain` shows the steps for any one element."]

    def further_lines(self) -> list[str]:
        """The report's last part: what can be measured without a cause, and what to run next."""
        lines = self.measurement.lines() if self.measurement else []
        if self.separation:
            return lines + self.separation.lines()
        if sum(fit.specific for fit in self.fits) > 1 and not self.problem:
            lines.append("They gave the same output on every edge case tried, so for this call they may be one fault.")
        return lines


def _plain(value: object) -> object:
    """JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _mismatch_lines(found: Mismatches, floats: bool) -> list[str]:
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
    lines += ["Where they fall:"] * bool(found.places)
    for name, mismatches, out_of, share in found.places:
        sampled = "" if out_of == found.count else " sampled"
        context = "" if share is None else f"; that is {_percent(share)} of the output"
        lines.append(f"  {name}: {mismatches:,} of {out_of:,}{sampled}{context}")
    return lines


def judged_alone(trial: Trial, accept: Collection[str]) -> Diagnosis:
    weighed = sorted(map(trial.weighed, trial.fits), key=Fit.rank)
    fits = [fit for fit in weighed if fit.proven]
    weak = [fit for fit in weighed if not (fit.proven or fit.loose) and all(f.variant.telling for f in fit.forms)]
    if weak and trial.is_minimal:  # so small an example can show no more than this
        fits = sorted([*fits, *(fit.unmarked() for fit in weak if len(fit.forms) == 1)], key=Fit.rank)
    fits, weak = one_of_each(fits), one_of_each(weak)
    return Diagnosis(trial, fits, weak if all(fit.loose for fit in fits) else [], trial.accepted_fit(accept))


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

    Values are compared, whatever their integer type. `tolerance` is the largest difference that still matches; by
    default none does, except in float sums, which have a bound for each element. A mismatch that the causes in
    `accept` reproduce `passes`.
    """
    return judged_alone(Trial(actual, as_call(operator, args, kwargs), tolerance), checked_accept(accept))
