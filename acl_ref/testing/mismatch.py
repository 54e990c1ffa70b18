"""The failure of a comparison with the reference, and the assertion for a single output."""

from __future__ import annotations

from collections.abc import Iterable

from ..call import Call, as_call
from ..diagnosis.catalogue import checked_accept
from ..diagnosis.diagnose import Diagnosis, judged_alone
from ..diagnosis.joint import JointDiagnosis
from ..diagnosis.trial import Trial


class Mismatch(AssertionError):
    """A back end's output is not the reference's.

    Attributes:
        diagnosis: The diagnosis of one failing call, shrunk where that was possible.
        joint: The verdict on several calls together, where there were several. Otherwise None.
        skipped: How many calls the back end skipped.
        repeatable: False if the back end gave different outputs for one call. No cause is then named.
    """

    diagnosis: Diagnosis
    joint: JointDiagnosis | None = None
    skipped: int = 0
    repeatable: bool = True

    @property
    def call(self) -> Call:
        """A call on which the back end fails."""
        return self.diagnosis.call

    @property
    def causes(self) -> list[str]:
        """The names of the causes that explain the output, best first."""
        return (self.diagnosis if self.joint is None else self.joint).causes

    @property
    def targets(self) -> list[str]:
        """The targets whose output equals the back end's."""
        return (self.diagnosis if self.joint is None else self.joint).targets


def mismatch_of(diagnosis: Diagnosis, *lines: str) -> Mismatch:
    """A Mismatch with this diagnosis, whose message is `lines`."""
    error = Mismatch("\n".join(lines))
    error.diagnosis = diagnosis
    return error


def is_failure(trial: Trial, accepted_causes: frozenset[str]) -> bool:
    """Whether an output differs from the reference's in a way that the accepted causes do not reproduce."""
    return not trial.matches and trial.accepted_fit(accepted_causes) is None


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

    Args:
        actual: Your output: an array or a QTensor, or a tuple of them for an operator with several outputs.
        operator: One of acl_ref's operators, its name, or a whole `Call`.
        *args: The operator's positional arguments.
        tolerance: The largest difference that still matches. None allows a float sum its rounding errors.
        accept: Names of causes. A difference that they reproduce exactly passes.
        **kwargs: The operator's keyword arguments, such as `target`.

    Raises:
        Mismatch: The output differs.
        BadTypeError: `actual` is no array of numbers, or an argument has the wrong type.
        BadValueError: The reference refuses the call.
    """
    __tracebackhide__ = True
    trial = Trial(actual, as_call(operator, args, kwargs), tolerance, strict=True)
    if is_failure(trial, checked_accept(accept)):
        diagnosis = judged_alone(trial, ())
        raise mismatch_of(diagnosis, str(diagnosis))
