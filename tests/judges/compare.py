"""Asking a call's judge, and comparing its answer with acl_ref's."""

from functools import partial
from typing import NamedTuple

import numpy as np

import acl_ref as acl

from .entries import runtime_for
from .judge import judge_of
from .operators import special


class Answer(NamedTuple):
    call: acl.Call
    runtime: str  # the target whose judge gave it
    output: np.ndarray | tuple
    defects: list  # the listed defects that reproduce `output` exactly, if it is not acl_ref's
    retried: bool = False  # the judge's first answer was an unexplained mismatch, and this is its second


def arrays(result):
    """An operator's outputs, however many it has."""
    return [np.asarray(output) for output in (result if isinstance(result, tuple) else [result])]


def equals(call, output):
    """Plain equality with the operator's result; for a float sum, within the bound that the tests work out."""
    theirs, ours = arrays(output), arrays(call.run())
    if [(array.shape, array.dtype) for array in theirs] != [(array.shape, array.dtype) for array in ours]:
        return False
    if all(np.array_equal(a, b, equal_nan=a.dtype.kind == "f") for a, b in zip(theirs, ours, strict=True)):
        return True
    float_bound = special(call.operator, "float_bound")
    if float_bound is None or any(array.dtype.kind != "f" for array in ours):
        return False
    with np.errstate(all="ignore"):
        bounds = float_bound(call)
        return all(map(_within, theirs, ours, bounds if isinstance(bounds, tuple) else [bounds] * len(ours)))


def _within(theirs, ours, bound):
    same = (theirs == ours) | (np.isnan(theirs) & np.isnan(ours))
    overflowed = np.isinf(bound) & ~(np.isfinite(theirs) & np.isfinite(ours))
    near = np.abs(theirs.astype(np.float64) - ours) <= bound
    return bool(np.all(same | overflowed | near))


def listed_defects(call, output):
    """For an output that is not acl_ref's. Fails unless listed defects reproduce it."""
    diagnosis = acl.diagnose(output, call)
    defects = [cause for cause in diagnosis.causes if "defect" in cause]
    assert defects, f"the runtime's output is not acl_ref's, and no listed defect explains it\n{call!r}\n{diagnosis}"
    return defects


def ask(call, processor=None):
    """Raises NotImplementedError if the judge has no answer, and AssertionError for an unexplained mismatch."""
    runtime = runtime_for(call)
    if runtime is None:
        raise NotImplementedError("the entry claims no runtime")
    judge = judge_of(runtime, processor if runtime == call["target"] else None)

    def judged():
        output = judge.run(call)
        defects = [] if equals(call, output) else listed_defects(call.replace(target=runtime), output)
        return Answer(call, runtime, output, defects)

    try:
        answer = judged()
    except AssertionError:
        judge.close()  # an earlier call's defect may have written out of bounds, and spoilt this answer
        answer = judged()._replace(retried=True)
    if answer.defects and (check_defect := special(call.operator, "check_defect")):
        check_defect(answer, partial(ask, processor=processor))
    return answer
