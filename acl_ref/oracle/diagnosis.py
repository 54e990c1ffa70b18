"""Why another back end's output differs from the reference."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..checks import Array
from ..errors import AclRefError, BadValueError, bad_type
from ..formats import QTensor, TensorLike
from ..targets import checked_target
from .calls import Call, as_call
from .catalogue import defects_of
from .mismatches import Mismatches, describe, steps_apart
from .reference import Reference, reference_run
from .search import Fit, Search
from .separate import Separation, separation
from .tolerance import FloatBound, differing, float_bound
from .variants import Cause, Variant


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    call: Call
    actual: Array
    expected: Array | None  # None for a call that the reference refuses
    allowed: float | FloatBound = 0
    problem: str | None = None  # why the outputs cannot be compared element by element
    mismatches: Mismatches | None = None
    fits: list[Fit] = field(default_factory=list)
    wrapped: list[str] = field(default_factory=list)  # steps in which the reference's own int32 lanes wrapped

    @property
    def tolerance(self) -> float:
        """The largest difference that matches in any element's sum."""
        return _largest(self.allowed)

    @property
    def matches(self) -> bool:
        return self.problem is None and self.mismatches is None

    @property
    def count(self) -> int:
        return self.mismatches.count if self.mismatches else 0 if self.matches else self.actual.size

    @property
    def causes(self) -> list[str]:
        """The names of the causes whose arithmetic reproduces the output exactly, best first."""
        return list(dict.fromkeys(cause.name for fit in self.fits for cause in fit.causes))

    @cached_property
    def separation(self) -> Separation | None:
        """If several causes fit, an input that tells them apart."""
        return separation(self.call, self.fits) if len(self.fits) > 1 else None

    def differences(self) -> Array:
        """actual - expected in steps (ulps for floats), and 0 where they match."""
        if self.expected is None or self.problem:
            raise BadValueError(f"there are no differences by element, since {self.problem}")
        return np.where(differing(self.actual, self.expected, self.allowed), steps_apart(self.actual, self.expected), 0)

    def as_dict(self) -> dict[str, Any]:
        """The diagnosis as plain values, for JSON."""
        found, apart = self.mismatches, self.separation
        return {
            "operator": self.call.operator,
            "target": self.call["target"],
            "matches": self.matches,
            "problem": self.problem,
            "size": self.actual.size,
            "count": self.count,
            "tolerance": self.tolerance,
            "histogram": {str(difference): n for difference, n in found.histogram.items()} if found else {},
            "first": [_plain(m._asdict() | {"exact": float(m.exact)}) for m in found.first] if found else [],
            "places": [place._asdict() for place in found.places] if found else [],
            "causes": self.causes,
            "fits": [
                {"causes": [c.name for c in fit.causes], "fixes": [c.fix for c in fit.causes]} for fit in self.fits
            ],
            "separation": _plain(apart._asdict() | {"call": repr(apart.call)}) if apart else None,
            "wrapped": self.wrapped,
        }

    def __str__(self) -> str:
        title, size = f"{self.call.operator} on {self.call['target']}", self.actual.size
        within = f" (tolerance {self.tolerance:.3g})" if self.tolerance else ""
        within = " (within each element's float bound)" if isinstance(self.allowed, FloatBound) else within
        if self.matches:
            lines = [f"{title}: all {size:,} elements match{within}."]
        elif self.mismatches is None:
            lines = [f"{title}: {self.problem}.", *self._cause_lines()]
        else:
            lines = [f"{title}: {self.count:,} of {size:,} elements differ ({_percent(self.count / size)}){within}."]
            lines += [
                *_mismatch_lines(self.mismatches, np.asarray(self.expected).dtype.kind == "f"),
                *self._cause_lines(),
            ]
        if self.wrapped:
            lines.append(
                f"Note: the reference's own int32 lanes wrapped while {' and '.join(self.wrapped)}, as ACL's do."
            )
        return "\n".join(lines)

    __repr__ = __str__

    def _cause_lines(self) -> list[str]:
        if not self.fits:
            return ["No known cause reproduces this output. `explain` shows the reference's steps for any one element."]
        lines = ["Cause:" if len(self.fits) == 1 else f"{len(self.fits)} causes each reproduce this output:"]
        for fit in self.fits:
            lines.append(f"  {fit.name}")
            lines += [text for cause in fit.causes for text in (f"    {cause.what}", f"    Fix: {cause.fix}")]
        if apart := self.separation:
            lines += ["To tell them apart, run your back end on", f"  {apart.call!r}"]
            lines.append(f"and read its output at {', '.join(map(str, apart.indices))}:")
            answers = {"correct": apart.expected} | apart.by_cause
            lines += [f"  {name:{max(map(len, answers))}}  {values}" for name, values in answers.items()]
            if apart.groups < len(self.fits):
                lines.append("Causes with equal rows agreed on every edge case tried.")
        elif len(self.fits) > 1:
            lines.append("They gave the same output on every edge case tried, so for this call they may be one fault.")
        return lines


def _plain(value: Any) -> Any:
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


def _forms(cause: Cause, call: Call) -> list[Variant]:
    try:
        return cause.variants(call)
    except AclRefError:
        return []


def diagnose(
    actual: TensorLike, operator: object, /, *args: object, tolerance: float | None = None, **kwargs: object
) -> Diagnosis:
    """Compare a back end's output with `operator(*args, **kwargs)`, and name the cause of any difference.

    Values are compared, whatever their integer type. `tolerance` is the largest difference that still matches; by
    default none does, except in float sums, which have a bound for each element.
    """
    call = as_call(operator, args, kwargs)
    theirs = checks.numbers("actual", actual.data if isinstance(actual, QTensor) else actual)
    try:
        reference = reference_run(call)
    except BadValueError as refusal:
        suspects = (
            Fit((cause,), (0,), variant)
            for cause in defects_of(checked_target(call["target"]))
            for variant in _forms(cause, call)
        )
        if fits := Search(call, theirs, None, 0, None).among(suspects):
            return Diagnosis(call, theirs, None, problem=f"the reference refuses this call: {refusal}", fits=fits)
        raise
    return compared(theirs, call, reference, tolerance)


def compared(theirs: Array, call: Call, reference: Reference, tolerance: float | None) -> Diagnosis:
    expected, steps, wrapped = reference.output, reference.steps, reference.wrapped
    if expected.dtype.kind != "f" and theirs.dtype.kind == "f" and theirs.size:
        raise bad_type("actual", theirs, f"integers, like the reference's {expected.dtype}")
    allowed = float_bound(call) or 0.0 if tolerance is None else float(checks.real("tolerance", tolerance, 0))
    if theirs.shape != expected.shape:
        problem = f"the output has shape {theirs.shape}, but should have {expected.shape}"
        fits = Search(call, theirs, expected, _largest(allowed), None).fits(steps)
        return Diagnosis(call, theirs, expected, allowed, problem, None, fits)
    mask = differing(theirs, expected, allowed)
    if not mask.any():
        return Diagnosis(call, theirs, expected, allowed, wrapped=wrapped)
    found = describe(call, theirs, expected, mask)
    fits = Search(call, theirs, expected, _for_variants(allowed, theirs), found.first[0].at).fits(steps)
    return Diagnosis(call, theirs, expected, allowed, None, found, fits, wrapped)


def _largest(allowed: float | FloatBound) -> float:
    return float(allowed.error.max(initial=0)) if isinstance(allowed, FloatBound) else allowed


@np.errstate(all="ignore")
def _for_variants(allowed: float | FloatBound, theirs: Array) -> float | Array:
    """A variant's float sums have about the reference's errors, and then one more rounding."""
    if not isinstance(allowed, FloatBound):
        return allowed
    return np.asarray(allowed.error + np.nan_to_num(np.spacing(np.abs(theirs).astype(allowed.low.dtype)), posinf=0))
