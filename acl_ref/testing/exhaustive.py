"""`check_exhaustively`: comparing an element-wise function with the reference on every input value."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..diagnosis.catalogue import checked_accept
from ..diagnosis.joint import JointDiagnosis, judged_jointly
from ..diagnosis.shrink import simplified
from ..diagnosis.tolerance import differing
from ..diagnosis.trial import Trial
from ..engine.workers import current_tuning, keep_freed_blocks, tuning
from ..errors import BadValueError, bad_type, bad_value
from ..formats import QTensor
from ..progress import progress
from .backend import Backend
from .counterexamples import Judge, counterexample_lines, not_repeatable, shrinking_errors, shrunk_diagnosis
from .mismatch import Mismatch, mismatch_of
from .sweep import Inputs, Piece, Sweep

# Short tensors take one call for every few values, so beyond this many inputs only a sample is tried in them.
_MOST_IN_SHORT_TENSORS = 2**16
_SAMPLE_IN_SHORT_TENSORS = 2**14
_PIECES_FOR_THE_VERDICT = 4
_THRESHOLDS_PER_PIECE = 32
_NEIGHBOURS = np.arange(-2, 4)  # the places around a threshold that are sampled


@dataclass(frozen=True, repr=False)
class Exhausted:
    """What a passing `check_exhaustively` tried.

    Attributes:
        inputs: How many input values, or pairs of values, were tried. Each channel's count separately.
        in_short_tensors: How many of them were also tried in tensors that are shorter than a vector.
        accepted: The names of the accepted causes that some output needed.
    """

    inputs: int
    in_short_tensors: int
    accepted: list[str]
    passes = True

    def __str__(self) -> str:
        verdict = f"match or are accepted as {', '.join(self.accepted)}" if self.accepted else "match"
        is_sample = 0 < self.in_short_tensors < self.inputs
        sample = (
            f" In tensors shorter than a vector, {self.in_short_tensors:,} of them were tried." if is_sample else ""
        )
        return f"All {self.inputs:,} inputs {verdict}.{sample}"

    __repr__ = __str__


class _Failure(Exception):
    """Ends the sweep at the first call whose output is wrong."""

    def __init__(self, trial: Trial, output: object) -> None:
        self.trial, self.output = trial, output


class _Comparison:
    """Runs a sweep's calls on the back end and on the reference."""

    def __init__(self, judge: Judge, sweep: Sweep) -> None:
        self.judge, self.sweep = judge, sweep
        self.accepted: set[str] = set()

    def _output(self, call: Call) -> object:
        """The back end's output. Raises if it skips the call, since every input must be tried."""
        output = self.judge.backend.output(call)
        if output is None:
            raise BadValueError(f"the back end skipped a call, so not every input could be tried: {call!r}")
        return output

    def require_match(self, call: Call) -> Array:
        """Raise _Failure unless the back end passes the call. Returns the reference's output."""
        output, plan = self._output(call), call.plan()
        (expected,), actual = plan.run(), np.asarray(output)
        is_alike = (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        has_other_quant = isinstance(output, QTensor) and output.quant != plan.output.quant
        # A Trial watches the reference's every instruction, which is too slow for outputs that plainly match.
        if not is_alike or has_other_quant or differing(actual, expected, self.judge.tolerance).any():
            trial = self.judge.trial(output, call)
            if not trial.matches:
                self.accepted.add(self._accepted_cause(trial, output))
        return expected

    def _accepted_cause(self, trial: Trial, output: object) -> str:
        """The name of the accepted cause that explains a wrong output. Raises _Failure if none does."""
        fit = trial.accepted_fit(self.judge.accept)
        if fit is None and self.judge.accept:
            fit = self._with_usual_values(trial).diagnoses[0].accepted_fit
        if fit is None:
            raise _Failure(trial, output)
        return fit.name

    def _with_usual_values(self, trial: Trial) -> JointDiagnosis:
        """One verdict on a wrong output, and on the outputs for the most usual values.

        A piece often has values of one sign only, on which many causes act alike.
        """
        trials = [trial]
        for piece in self.sweep.pieces()[:_PIECES_FOR_THE_VERDICT]:
            call = next(self.sweep.calls_by_rows(self.sweep.inputs_of(piece)))
            if not all(map(np.array_equal, call.tensors.values(), trial.call.tensors.values())):
                trials.append(self.judge.trial(self._output(call), call))
        return judged_jointly(trials, self.judge.accept)

    def check_piece(self, piece: Piece) -> Inputs:
        """Try a piece in long and in short rows. Returns those of its inputs that short tensors should get."""
        inputs = self.sweep.inputs_of(piece)
        with tuning(threads=1):  # each core has a piece of its own
            outputs = [self.require_match(call) for call in self.sweep.calls_by_rows(inputs)]
        if not self.sweep.has_short_tensors:
            return [values[:0].copy() for values in inputs]
        if self.sweep.combinations <= _MOST_IN_SHORT_TENSORS:
            return inputs
        places = _places_around_thresholds(outputs[0].ravel())
        return [values[places] for values in inputs]

    def check_all(self) -> int:
        """Try every piece, on all cores, and then the short tensors. Returns how many inputs those had."""
        keep_freed_blocks()
        pieces, context = self.sweep.pieces(), copy_context()
        pool = ThreadPoolExecutor(current_tuning().threads_for_inputs)
        try:
            # Results come in order, so the failure that is reported does not depend on the threads' timing.
            results = pool.map(lambda piece: context.copy().run(self.check_piece, piece), pieces)
            kept = list(progress(results, len(pieces), "checking piece"))
        finally:
            pool.shutdown(cancel_futures=True)
        inputs = [np.concatenate(parts) for parts in zip(*kept, strict=True)]
        if self.sweep.combinations > _MOST_IN_SHORT_TENSORS:
            inputs = [_thinned(values, _SAMPLE_IN_SHORT_TENSORS) for values in inputs]
        for call in self.sweep.short_calls(inputs):
            self.require_match(call)
        return min(inputs[0].size, self.sweep.combinations)

    def mismatch(self, failure: _Failure) -> Mismatch:
        """The error for a failed call: its diagnosis, and the fewest elements of it that still fail."""
        if not self.judge.backend.repeats(failure.trial.call, failure.output):
            advice = "It was called from several threads at once; inside `acl.tuning(threads=1)` it is not."
            return not_repeatable(failure.trial, self.judge, simplified, advice)
        joint = self._with_usual_values(failure.trial)
        shrunk = shrunk_diagnosis(joint.diagnoses[0], self.judge, simplified)
        lines = ["The back end differs from the reference. In the first piece of the inputs that failed:"]
        lines += [*joint.diagnoses[0].difference_lines(), "", "On that piece and those with the most usual values:"]
        error = mismatch_of(shrunk, *lines, str(joint), *counterexample_lines(shrunk))
        error.joint = joint
        return error


def _thinned(values: Array, most: int) -> Array:
    """At most so many of the values, spread evenly."""
    return values if values.size <= most else values[np.linspace(0, values.size - 1, most).astype(np.int64)]


def _places_around_thresholds(outputs: Array) -> Array:
    """The first place, and those around some of the places where the output changes. Roundings differ only there."""
    thresholds = _thinned(np.flatnonzero(outputs[1:] != outputs[:-1]), _THRESHOLDS_PER_PIECE)
    return np.union1d(0, (thresholds[:, None] + _NEIGHBOURS).clip(0, outputs.size - 1))


def _checked_within(within: object) -> tuple[float, float] | None:
    """The argument `within` as (lowest, highest), or None. Raises if it is not such a pair."""
    if within is None:
        return None
    ends = checks.numbers("within", within)
    if ends.shape != (2,) or not ends[0] <= ends[1]:
        raise bad_value("within", within, "(lowest, highest)")
    return float(ends[0]), float(ends[1])


def check_exhaustively(
    function: object,
    call: Call,
    *,
    within: tuple[float, float] | None = None,
    tolerance: float | None = None,
    accept: Iterable[str] = (),
) -> Exhausted:
    """Compare a function with the reference on every input value of an element-wise call.

    The call's parameters are kept. Its inputs are replaced by all bytes, pairs of bytes, 16-bit values, or all 2**32
    accumulators or floats. Each is tried in long rows, where it falls in a vector's lanes, and in short rows, where it
    falls in the leftover. Memory use is constant, and a terminal shows the progress.

    Args:
        function: As for `check_backend`. It gets tensors of one or two dimensions, and is called from one thread for
            each core, unless that is changed with `acl.tuning(threads=1)`.
        call: A call of an element-wise operator. Its inputs give only their types and quantizations.
        within: (lowest, highest), to try only the stored values from one to the other. That leaves out the NaNs.
        tolerance: The largest difference that still matches. By default none does, except in float approximations.
        accept: Names of causes. A difference that they reproduce exactly passes.

    Returns:
        What was tried.

    Raises:
        Mismatch: An output differs. It has the diagnosis and a shrunk counterexample.
        BadValueError: The operator is not element-wise, there are over 2**32 inputs, or a call was skipped.
        Exception: Whatever the function raises, with a note that shows the smallest call on which it does.
    """
    __tracebackhide__ = True
    if not isinstance(call, Call):
        raise bad_type("call", call, "an acl.Call, such as acl.Call(acl.quantize, x, quant)")
    tolerance = None if tolerance is None else float(checks.real("tolerance", tolerance, 0))
    sweep = Sweep(call, _checked_within(within))
    backend = Backend(function, call.operator)
    comparison = _Comparison(Judge(backend, tolerance, checked_accept(accept)), sweep)
    with shrinking_errors(backend, simplified):
        try:
            in_short_tensors = comparison.check_all()
        except _Failure as failure:
            raise comparison.mismatch(failure) from None
    return Exhausted(sweep.size, in_short_tensors, sorted(comparison.accepted))
