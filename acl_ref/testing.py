"""Assertions for the tests of another back end."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any

import numpy as np

from . import checks
from .errors import BadValueError, needs_extra
from .formats import QTensor
from .oracle.backends import Backend
from .oracle.calls import Call, as_call, operator_name
from .oracle.diagnosis import Diagnosis, compared
from .oracle.edge_cases import edge_cases
from .oracle.reference import reference_run
from .oracle.shrink import simplified
from .oracle.tolerance import differing, float_bound

__all__ = ["Mismatch", "assert_matches", "check_backend"]

_WITNESSES = 20  # failing cases that are diagnosed to choose among the causes that fit a small counterexample


class Mismatch(AssertionError):
    """A back end's output is not the reference's. `causes` are the names of what explains it, best first."""

    diagnosis: Diagnosis

    @property
    def call(self) -> Call:
        return self.diagnosis.call

    @property
    def causes(self) -> list[str]:
        return self.diagnosis.causes


def _mismatch(diagnosis: Diagnosis, *lines: str) -> Mismatch:
    error = Mismatch("\n".join(lines))
    error.diagnosis = diagnosis
    return error


def _wrong_type(actual: Any, expected: Any) -> str | None:
    if np.asarray(actual).dtype != expected.dtype:
        return f"the output has dtype {np.asarray(actual).dtype}, but should have {expected.dtype}"
    if isinstance(actual, QTensor) and isinstance(expected, QTensor) and actual.quant != expected.quant:
        return f"the output has {actual.quant}, but should have {expected.quant}"
    return None


def _strict_diagnosis(actual: Any, call: Call, tolerance: float | None) -> Diagnosis:
    reference = reference_run(call)
    if problem := _wrong_type(actual, reference.result):
        return Diagnosis(call, np.asarray(actual), reference.output, problem=problem)
    return compared(np.asarray(actual), call, reference, tolerance)


def assert_matches(actual: Any, operator: Any, /, *args: Any, tolerance: float = 0, **kwargs: Any) -> None:
    """Fail with a diagnosis unless `actual` has the dtype, shape and values of `operator(*args, **kwargs)`."""
    __tracebackhide__ = True
    diagnosis = _strict_diagnosis(actual, as_call(operator, args, kwargs), tolerance)
    if not diagnosis.matches:
        raise _mismatch(diagnosis, str(diagnosis))


def check_backend(
    function: Callable[..., Any],
    operator: Any,
    *,
    target: str = "neon",
    examples: int = 100,
    seed: int = 0,
    tolerance: float | None = None,
    **pins: Any,
) -> int:
    """Run `function` in the place of `operator` on so many edge cases, and as many that Hypothesis searches for.

    Raises Mismatch with a shrunk counterexample and its cause, or returns how many calls matched. Other keywords pin
    what the back end supports, and it may raise NotImplementedError to skip a call. Needs the `hypothesis` extra.
    """
    __tracebackhide__ = True
    with needs_extra("hypothesis"):
        import hypothesis
    from .strategies import calls

    name, examples = operator_name(operator), checks.integer("examples", examples, 1)
    backend, matched = Backend(function, name), 0
    pins = backend.pins | pins | {"target": target}

    def fails(call: Call) -> bool:
        nonlocal matched
        try:
            actual = backend(call)
        except NotImplementedError:
            return False
        expected = call.run()
        if _wrong_type(actual, expected) or np.asarray(actual).shape != expected.shape:
            return True
        allowed = float_bound(call) if tolerance is None else tolerance
        failed = bool(differing(np.asarray(actual), np.asarray(expected), allowed).any())
        matched += not failed
        return failed

    failures = list(filter(fails, islice(edge_cases(name, seed=seed, **pins), examples)))
    settings = hypothesis.settings(
        max_examples=examples, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    with suppress(hypothesis.errors.NoSuchExample):
        failures.append(hypothesis.find(calls(name, **pins), fails, settings=settings, random=Random(seed)))
    if not failures:
        if not matched:
            raise BadValueError(f"the back end skipped every call of {name}; pin the arguments that it supports")
        return matched

    smallest = simplified(min(reversed(failures), key=lambda call: sum(map(np.size, call.tensors.values()))), fails)
    diagnosis = _strict_diagnosis(backend(smallest), smallest, tolerance)
    # A small counterexample fits many causes. Keep those that also explain the most other failures.
    witnesses = [_strict_diagnosis(backend(call), call, tolerance) for call in failures[:_WITNESSES]]
    votes = Counter(cause for witness in witnesses for cause in witness.causes)
    support = {fit.name: min(votes[cause.name] for cause in fit.causes) for fit in diagnosis.fits}
    diagnosis = replace(diagnosis, fits=[fit for fit in diagnosis.fits if support[fit.name] == max(support.values())])
    tally = ", ".join(f"{cause} {count}" for cause, count in votes.most_common(4)) or "none"
    raise _mismatch(
        diagnosis,
        f"The back end differs from the reference. Shrunk counterexample:\n  {smallest!r}",
        str(diagnosis),
        f"Causes that fit, among {len(witnesses)} failing calls: {tally}.",
    )
