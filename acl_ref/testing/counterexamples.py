"""Shrinking a call on which a back end is wrong, or raises, so that the small call still shows the same fault."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ..call import Call
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.fits import Fit
from ..diagnosis.trial import Trial
from .backend import Backend, BackendError
from .mismatch import Mismatch, is_failure, mismatch_of

_TRIES_TO_CATCH_A_FAILURE = 20

Shrinker: TypeAlias = Callable[[Call, Callable[[Call], bool]], Call]  # finds a smaller call that meets a condition


class Judge(NamedTuple):
    """A back end, and how far its outputs may be from the reference's."""

    backend: Backend
    tolerance: float | None
    accept: frozenset[str]

    def trial(self, output: object, call: Call) -> Trial:
        """Compare an output of the back end with the reference's, in its type as well as its values."""
        return Trial(output, call, self.tolerance, strict=True)

    def failing_trial(self, call: Call) -> Trial | None:
        """Run a call, and return its trial if the output is wrong. None if it is right, or there is no output."""
        try:
            output = self.backend.output(call)
        except BackendError:
            return None
        trial = None if output is None else self.trial(output, call)
        return trial if trial is not None and is_failure(trial, self.accept) else None


def shrunk_diagnosis(diagnosis: Diagnosis, judge: Judge, shrink: Shrinker) -> Diagnosis:
    """The diagnosis of a smaller failing call, whose output the best cause of `diagnosis` still reproduces."""
    fits = diagnosis.fits or diagnosis.weak_fits

    def still_shows(call: Call) -> bool:
        trial = judge.failing_trial(call)
        if trial is None:
            return False
        # If the best explanation is a pair of causes, the smaller call must still need both.
        return not fits or (trial.fit_of(fits[0].keys) is not None and trial.needs_all_of(fits[0].keys))

    shrunk = judge.failing_trial(shrink(diagnosis.call, still_shows))
    if shrunk is None:  # the back end fails only now and then
        return diagnosis
    kept = [Fit(shrunk.search.in_this_call(old), old.unproven) for old in fits if shrunk.fit_of(old.keys)]
    if diagnosis.fits:
        return replace(diagnosis, trial=shrunk, fits=kept, weak_fits=[])
    return replace(diagnosis, trial=shrunk, weak_fits=kept)


def not_repeatable(trial: Trial, judge: Judge, shrink: Shrinker, advice: str = "") -> Mismatch:
    """The Mismatch for a wrong output that the back end did not give again when the same call was repeated."""

    def varies(call: Call) -> bool:
        with suppress(BackendError):
            return not judge.backend.repeats(call, judge.backend.output(call))
        return False

    small = shrink(trial.call, varies)
    # The small call is wrong only now and then. If it is not caught at it, the large one is shown.
    trial = next(filter(None, (judge.failing_trial(small) for _ in range(_TRIES_TO_CATCH_A_FAILURE))), trial)
    diagnosis = Diagnosis(trial)
    error = mismatch_of(
        diagnosis,
        "The back end is not repeatable: it gave different outputs for the same call.",
        f"Look for memory that is read before it is written, state kept between calls, or a race. {advice}".strip(),
        f"  {trial.call!r}",
        *diagnosis.difference_lines(),
    )
    error.repeatable = False
    return error


def counterexample_lines(diagnosis: Diagnosis) -> list[str]:
    """The end of a report: a shrunk call, and how its output differs."""
    return ["", "Shrunk counterexample:", f"  {diagnosis.call!r}", *diagnosis.difference_lines()]


@contextmanager
def shrinking_errors(backend: Backend, shrink: Shrinker) -> Iterator[None]:
    """If the back end raises inside this block, raise its error again, from the smallest call that causes it."""
    try:
        yield
        return
    except BackendError as raised:
        first = raised
    raised_on: dict[Call, BackendError] = {}

    def raises_alike(call: Call) -> bool:
        try:
            backend.output(call)
        except BackendError as raised:
            if type(raised.error) is type(first.error):
                raised_on[call] = raised
        return call in raised_on

    if not raises_alike(first.call):
        raise first.with_call_noted("\nIt is not repeatable: it did not raise when it was given that call again.")
    raise raised_on[shrink(first.call, raises_alike)].with_call_noted()
