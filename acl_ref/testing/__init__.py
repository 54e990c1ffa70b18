"""Assertions for the tests of another back end."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from random import Random

import numpy as np

from .. import checks
from ..call import Call, as_call, operator_name
from ..cases.edge_cases import edge_cases
from ..diagnosis.catalogue import checked_accept
from ..diagnosis.diagnose import Diagnosis, judged_alone
from ..diagnosis.fits import Fit, worth_stating
from ..diagnosis.joint import JointDiagnosis, judged_jointly
from ..diagnosis.separate import tells_apart
from ..diagnosis.shrink import simplified
from ..diagnosis.trial import Trial
from ..errors import BadValueError, needs_extra
from .backend import Backend

__all__ = ["Matched", "Mismatch", "assert_matches", "check_backend"]

_SPARE_CASES = 300  # further edge cases, among which separating calls are looked for
_SEPARATING_CALLS = 8

_Find = Callable[[Callable[[Call], bool], bool], Call | None]  # (condition, whether to shrink) -> a call that meets it


class Mismatch(AssertionError):
    """A back end's output is not the reference's. `causes` are the names of what explains it, best first."""

    diagnosis: Diagnosis
    joint: JointDiagnosis | None = None  # from check_backend: the verdict on all its calls
    skipped: int = 0

    @property
    def call(self) -> Call:
        return self.diagnosis.call

    @property
    def causes(self) -> list[str]:
        return (self.joint or self.diagnosis).causes

    @property
    def targets(self) -> list[str]:
        return (self.joint or self.diagnosis).targets


class Matched(int):
    """How many calls matched. Others may have been `accepted`, or `skipped` by the back end."""

    accepted = skipped = 0

    def __repr__(self) -> str:
        others = [f"{count} {what}" for what, count in vars(self).items() if count]
        return f"{self} ({', '.join(others)})" if others else str(self)

    def __str__(self) -> str:
        return str(int(self))


def assert_matches(
    actual: object,
    operator: object,
    /,
    *args: object,
    tolerance: float | None = 0,
    accept: Iterable[str] = (),
    **kwargs: object,
) -> None:
    """Fail with a diagnosis unless `actual` has the dtype, shape and values of `operator(*args, **kwargs)`.

    A difference that the causes in `accept` reproduce passes.
    """
    __tracebackhide__ = True
    trial = Trial(actual, as_call(operator, args, kwargs), tolerance, strict=True)
    accepted = checked_accept(accept)
    if not (trial.matches or trial.accepted_fit(accepted)):
        diagnosis = judged_alone(trial, ())
        error = Mismatch(str(diagnosis))
        error.diagnosis = diagnosis
        raise error


def _size(call: Call) -> int:
    return sum(map(np.size, call.tensors.values()))


class _Examination:
    """A back end, and what its calls have shown so far."""

    def __init__(self, backend: Backend, tolerance: float | None, accept: frozenset[str]) -> None:
        self.backend, self.tolerance, self.accept = backend, tolerance, accept
        self.trials: list[Trial] = []
        self.failures: list[Trial] = []
        self.skipped = 0

    def trial_of(self, call: Call) -> Trial | None:
        """None if the back end skips the call."""
        try:
            actual = self.backend(call)
        except NotImplementedError:
            return None
        return Trial(actual, call, self.tolerance, strict=True)

    def is_failure(self, trial: Trial | None) -> bool:
        return trial is not None and not trial.matches and not trial.accepted_fit(self.accept)

    def fails(self, call: Call) -> bool:
        """Runs the call, and keeps its result."""
        trial = self.trial_of(call)
        failed = self.is_failure(trial)
        if trial is None:
            self.skipped += 1
        else:
            self.trials.append(trial)
            self.failures += [trial] * failed
        return failed

    def verdict(self, spare_calls: Iterator[Call]) -> JointDiagnosis:
        """While the calls so far leave a doubt, the back end gets more that can settle it."""
        joint = judged_jointly(self.trials, self.accept)
        for _ in range(_SEPARATING_CALLS):
            fits, suspects = (worth_stating(group) for group in (joint.findings[0].fits, joint.findings[0].weak_fits))
            known, in_doubt = len(self.trials), suspects or sum(fit.specific for fit in fits) > 1
            for call in filter(tells_apart(fits, suspects), spare_calls) if in_doubt else ():
                self.fails(call)
                if len(self.trials) > known:
                    break
            if len(self.trials) == known:
                break
            joint = judged_jointly(self.trials, self.accept)
        return joint

    def counterexample(self, joint: JointDiagnosis, find: _Find) -> Diagnosis:
        """A small failing call, which the best cause still reproduces."""
        failing = [joint.diagnoses[index] for index in joint.failing]
        best = [found for found in failing if found.causes[:1] == joint.causes[:1]] or failing
        smallest = min(reversed(best), key=lambda found: _size(found.call))
        fits = smallest.fits or smallest.weak_fits

        def still_shows(call: Call) -> bool:
            trial = self.trial_of(call)
            if trial is None or not self.is_failure(trial):
                return False
            # Neither cause of a pair may vanish.
            return not fits or (bool(trial.fit_of(fits[0].keys)) and trial.needs_all_of(fits[0].keys))

        start = min(filter(None, [find(still_shows, True), smallest.call]), key=_size)
        shrunk = self.trial_of(simplified(start, still_shows))
        if shrunk is None or shrunk.matches:  # a back end that does not repeat itself
            return smallest
        kept = [old for old in fits if shrunk.fit_of(old.keys)]
        kept = [Fit(shrunk.search.in_this_call(old), old.unproven) for old in kept]
        return replace(
            smallest, trial=shrunk, fits=kept if smallest.fits else [], weak_fits=[] if smallest.fits else kept
        )


def check_backend(
    function: object,
    operator: object,
    *,
    target: str = "neon",
    examples: int = 100,
    seed: int = 0,
    tolerance: float | None = None,
    accept: Iterable[str] = (),
    **pins: object,
) -> Matched:
    """Run `function` in the place of `operator` on so many edge cases, and as many that Hypothesis searches for.

    Raises Mismatch with one verdict on all calls and a shrunk counterexample, or returns how many calls matched. Other
    keywords pin what the back end supports, and it may raise NotImplementedError to skip a call. In the place of a
    function, anything with a `run(call)` will do. Needs the `hypothesis` extra.
    """
    __tracebackhide__ = True
    with needs_extra("hypothesis"):
        import hypothesis
    from ..strategies import calls

    name, examples = operator_name(operator), checks.integer("examples", examples, 1)
    backend = Backend(function, name)
    examination, pins = (
        _Examination(backend, tolerance, checked_accept(accept)),
        backend.pins | pins | {"target": target},
    )

    def find(condition: Callable[[Call], bool], shrink: bool) -> Call | None:
        settings = hypothesis.settings(
            max_examples=examples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, *[hypothesis.Phase.shrink] * shrink],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        with suppress(hypothesis.errors.NoSuchExample):
            return hypothesis.find(calls(name, **pins), condition, settings=settings, random=Random(seed))
        return None

    cases = edge_cases(name, seed=seed, **pins)
    for call in islice(cases, examples):
        examination.fails(call)
    if not examination.failures:
        find(examination.fails, False)
    if not examination.trials:
        raise BadValueError(f"the back end skipped every call of {name}; pin the arguments that it supports")
    if not examination.failures:
        matched = Matched(sum(trial.matches for trial in examination.trials))
        matched.accepted, matched.skipped = len(examination.trials) - matched, examination.skipped
        return matched

    joint = examination.verdict(islice(cases, _SPARE_CASES))
    diagnosis = examination.counterexample(joint, find)
    lines = [f"The back end differs from the reference. It skipped {examination.skipped:,} of the calls.", str(joint)]
    lines += ["", f"Shrunk counterexample:\n  {diagnosis.call!r}", *diagnosis.difference_lines()]
    if not joint.causes and (measured := joint.clearest.measurement) and measured.fault_in:
        lines += ["", "On a larger call:", f"  {joint.clearest.call!r}", *measured.lines()]
    error = Mismatch("\n".join(lines))
    error.diagnosis, error.joint, error.skipped = diagnosis, joint, examination.skipped
    raise error
