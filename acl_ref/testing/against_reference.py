"""`check_backend`: comparing a function with the reference on many calls."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from .. import checks
from ..call import Call
from ..cases.coverage import Coverage, coverage_of
from ..cases.presets import PresetName
from ..choices import TargetName
from ..diagnosis.catalogue import checked_accept
from ..diagnosis.diagnose import Diagnosis
from ..diagnosis.fits import worth_stating
from ..diagnosis.joint import JointDiagnosis, judged_jointly
from ..diagnosis.separate import tells_apart
from ..diagnosis.shrink import size_of
from ..diagnosis.trial import Trial
from .counterexamples import Judge, counterexample_lines, not_repeatable, shrinking_errors, shrunk_diagnosis
from .mismatch import Mismatch, is_failure, mismatch_of
from .search import CallSearch

_SPARE_CASES = 300  # further edge cases, among which calls that tell causes apart are looked for
_MOST_SEPARATING_CALLS = 8
_FAILURES_TO_REPEAT = 5


class Matched(int):
    """What a passing `check_backend` covered. As an int, it is the number of calls that matched.

    Attributes:
        accepted: How many more calls differed only by accepted causes.
        skipped: How many calls the back end skipped.
    """

    passes = True
    accepted = skipped = 0
    _judged_calls: tuple[Call, ...] = ()

    @cached_property
    def coverage(self) -> Coverage:
        """Which kinds of edge the judged calls reached."""
        return coverage_of(self._judged_calls)

    @property
    def summary(self) -> str:
        """How many calls matched, were accepted and were skipped, and which edges they reached."""
        accepted = f", {self.accepted:,} accepted" if self.accepted else ""
        total = self + self.accepted + self.skipped
        return f"{self:,} of {total:,} calls match{accepted}, {self.skipped:,} skipped. {self.coverage}"

    def __bool__(self) -> bool:
        return self.passes

    def __repr__(self) -> str:
        return self.summary

    def __str__(self) -> str:
        return str(int(self))


class _Examination:
    """A back end, and what its calls have shown so far."""

    def __init__(self, search: CallSearch, judge: Judge) -> None:
        self.search, self.judge = search, judge
        self.trials: list[Trial] = []
        self.failures: dict[Trial, object] = {}  # each with the output as the back end gave it
        self.skipped = 0

    def record(self, call: Call) -> bool:
        """Run a call and keep its result for the verdict. Returns whether it failed."""
        output = self.search.backend.output(call)
        if output is None:
            self.skipped += 1
            return False
        trial = self.judge.trial(output, call)
        self.trials.append(trial)
        if is_failure(trial, self.judge.accept):
            self.failures[trial] = output
        return trial in self.failures

    def has_failed(self) -> bool:
        """Whether some call so far fails. A cause that is accepted on the evidence of one call may excuse another."""
        if not self.judge.accept:
            return bool(self.failures)
        return bool(self.failures) and not judged_jointly(self.trials, self.judge.accept).passes

    def matched(self) -> Matched:
        """The result, if no call failed."""
        matched = Matched(sum(trial.matches for trial in self.trials))
        matched.accepted, matched.skipped = len(self.trials) - matched, self.skipped
        matched._judged_calls = tuple(trial.call for trial in self.trials)
        return matched

    def mismatch(self) -> Mismatch | None:
        """The error that reports the failures, with one verdict on all calls and a small failing call.

        None if the calls that are run for that verdict show that all the failures have accepted causes.
        """
        for trial, output in list(self.failures.items())[:_FAILURES_TO_REPEAT]:
            if not self.search.backend.repeats(trial.call, output):
                return not_repeatable(trial, self.judge, self.search.cut_down)
        joint = self._verdict()
        if joint.passes:
            return None
        diagnosis = self._counterexample(joint)
        lines = [f"The back end differs from the reference. It skipped {self.skipped:,} of the calls.", str(joint)]
        lines += counterexample_lines(diagnosis)
        error = mismatch_of(diagnosis, *lines)
        error.joint, error.skipped = joint, self.skipped
        return error

    def _verdict(self) -> JointDiagnosis:
        """One verdict on all calls. While it leaves a doubt, the back end gets more calls that can settle it."""
        joint = judged_jointly(self.trials, self.judge.accept)
        spare_calls = self.search.next_edge_cases(_SPARE_CASES)
        for _ in range(_MOST_SEPARATING_CALLS):
            fits, suspects = worth_stating(joint.findings[0].fits), worth_stating(joint.findings[0].weak_fits)
            if not suspects and sum(fit.specific for fit in fits) <= 1:
                break
            known = len(self.trials)
            for call in filter(tells_apart(fits, suspects), spare_calls):
                self.record(call)
                if len(self.trials) > known:  # it was not skipped
                    break
            else:
                break
            joint = judged_jointly(self.trials, self.judge.accept)
            if joint.passes:  # the new call gave an accepted cause the evidence that it lacked
                break
        return joint

    def _counterexample(self, joint: JointDiagnosis) -> Diagnosis:
        """The diagnosis of a small failing call, whose output the verdict's best cause still reproduces."""
        failing = [joint.diagnoses[index] for index in joint.failing]
        with_best_cause = [found for found in failing if found.causes[:1] == joint.causes[:1]] or failing
        smallest = min(reversed(with_best_cause), key=lambda found: size_of(found.call))
        return shrunk_diagnosis(smallest, self.judge, self.search.shrunk)


def check_backend(
    function: object,
    operator: object,
    *,
    target: TargetName | None = None,
    preset: PresetName | None = None,
    examples: int = 100,
    seed: int = 0,
    tolerance: float | None = None,
    accept: Iterable[str] = (),
    max_skipped: float = 0.5,
    **pins: object,
) -> Matched:
    """Run a function in the place of an operator, and compare its outputs with the reference's.

    It gets edge cases first, and then the calls of a Hypothesis search. Needs the `hypothesis` extra.

    Args:
        function: Takes the operator's arguments and returns its output. Arguments that it has no parameter for stay at
            their defaults. If it has a parameter named `kernel_parameters`, that gets `acl.kernel_parameters(call)`. It
            may raise NotImplementedError to skip a call. Anything with a `run(call)` will also do.
        operator: One of acl_ref's operators, or its name.
        target: The runtime to compare with. By default it is the preset's, or else "neon".
        preset: The name of a kernel library, which stands for the pins that keep calls to what it supports.
        examples: The number of edge cases, and also the number of calls that Hypothesis tries.
        seed: The same seed gives the same calls.
        tolerance: The largest difference that still matches. By default none does, except in float sums.
        accept: Names of causes. A difference that they reproduce exactly passes.
        max_skipped: The greatest share of the calls that the function may skip.
        **pins: Keep the calls to what the function supports, as for `edge_cases`.

    Returns:
        How many calls matched, as an int that also says how many were skipped and which edges they reached.

    Raises:
        Mismatch: An output differs. It has one verdict on all the calls, and a shrunk counterexample.
        BadValueError: No call has these pins, or the function skipped too many calls.
        Exception: Whatever the function raises, with a note that shows the smallest call on which it does.
    """
    __tracebackhide__ = True
    max_skipped = float(checks.real("max_skipped", max_skipped, 0, 1))
    search = CallSearch(function, operator, examples, seed, pins | {"target": target, "preset": preset})
    examination = _Examination(search, Judge(search.backend, tolerance, checked_accept(accept)))
    with shrinking_errors(search.backend, search.shrunk):
        for call in search.next_edge_cases(examples):
            examination.record(call)
        if not examination.has_failed():
            search.find(lambda call: examination.record(call) and examination.has_failed())
        if examination.has_failed() and (error := examination.mismatch()):
            raise error
    search.require_enough_calls(len(examination.trials), examination.skipped, max_skipped)
    return examination.matched()
