"""One output of a back end, compared with the reference's."""

from collections.abc import Collection
from functools import cached_property, partial

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..errors import BadValueError, bad_type
from ..formats import QTensor
from ..targets import TARGETS, checked_target
from .evidence import BITS_FOR_A_CAUSE, Evidence, evidence_in
from .fits import Fit, FormKey
from .mistakes.structure import other_target
from .reference import Reference, reference_run
from .search import Search
from .several import as_one, checked_arrays, difference_in_rows
from .tolerance import FloatBound, differing, float_bound

_FEW = 4  # outputs
_UNUSUAL = 16  # times the usual error of a float sum


class Trial:
    """A call that the reference refuses is an error, unless a listed defect gives the output for it."""

    def __init__(self, actual: object, call: Call, tolerance: float | None, strict: bool = False) -> None:
        """If `strict`, the output must also have the reference's dtype and quantization."""
        self.call, self._given = call, actual
        self.allowed: float | FloatBound = 0.0 if tolerance is None else float(checks.real("tolerance", tolerance, 0))
        self.problem: str | None = None  # why the mismatch cannot be described element by element
        self.reference: Reference | None = None
        self.expected: Array | None = None
        self.wrong, self.mistyped = np.zeros((), bool), False
        try:
            self.reference = reference_run(call)
        except BadValueError as refusal:
            checked_target(call["target"])
            self.problem = f"the reference refuses this call: {refusal}"
            if not isinstance(actual, tuple):
                self.actual = checks.numbers("actual", actual.data if isinstance(actual, QTensor) else actual)
            if isinstance(actual, tuple) or not self.search.fits():
                raise
            return
        self.plan = call.plan()
        self.actual = as_one(checked_arrays(actual, self.plan.outputs))
        self.expected = self.reference.output
        if strict:
            results = actual if isinstance(actual, tuple | list) and len(self.plan.outputs) > 1 else (actual,)
            self.problem = next(filter(None, map(_wrong_type, results, self.reference.results)), None)
            self.mistyped = self.problem is not None
        if not self.mistyped:
            self._compare(self.expected, tolerance is None)

    def _compare(self, expected: Array, with_float_bound: bool) -> None:
        actual, outputs = self.actual, self.plan.outputs
        if expected.dtype.kind != "f" and actual.dtype.kind == "f" and actual.size:
            raise bad_type("actual", actual, f"integers, like the reference's {expected.dtype}")
        if with_float_bound:
            self.allowed = float_bound(self.call) or 0.0
        if actual.shape == expected.shape:
            self.wrong = differing(actual, expected, self.allowed)
            if isinstance(self.allowed, FloatBound) and self.allowed.usual and not self.wrong.any():
                self._look_within_the_bound(expected, self.allowed.usual)
            if len(outputs) > 1 and self.wrong.any():
                self.problem = difference_in_rows(self.wrong, outputs)
        elif len(outputs) > 1:
            self.problem = f"there are {len(actual):,} {outputs[0].name}, but there should be {len(expected):,}"
        else:
            self.problem = f"the output has shape {actual.shape}, but should have {expected.shape}"

    @np.errstate(all="ignore")
    def _look_within_the_bound(self, expected: Array, usual: FloatBound) -> None:
        """A long sum's bound can hide a mistake. An unusually large error that one reproduces is a mismatch."""
        wrong = differing(self.actual, expected, usual)
        unusual = wrong & (np.abs(self.actual.astype(np.float64) - expected) > _UNUSUAL * usual.error)
        if unusual.any() and any(fit.specific for fit in self._search_under(usual, wrong).fits()):
            self.allowed, self.wrong = usual, wrong

    @cached_property
    def matches(self) -> bool:
        return self.problem is None and not self.wrong.any()

    @cached_property
    def search(self) -> Search:
        return self._search_under(self.allowed, self.wrong)

    @np.errstate(all="ignore")
    def _search_under(self, allowed: float | FloatBound, wrong: Array) -> Search:
        tolerance: float | Array
        if isinstance(allowed, FloatBound):  # a variant's sums have the reference's errors, and one more rounding
            error = allowed.error
            last_place = np.nan_to_num(np.spacing(np.abs(self.actual).astype(allowed.low.dtype)), posinf=0)
            tolerance = np.asarray((error if error.shape == self.actual.shape else error.max(initial=0)) + last_place)
        else:
            tolerance = allowed
        steps = self.reference and self.reference.steps
        return Search(self.call, self.actual, self.expected, wrong, tolerance, steps)

    @cached_property
    def fits(self) -> list[Fit]:
        """All that reproduce the output, with evidence or without."""
        return [] if self.matches or self.mistyped else self.search.fits()

    def fit_of(self, keys: Collection[FormKey]) -> Fit | None:
        """How these forms give the output, whether it is right or wrong; None if they give another."""
        for fit in () if self.mistyped else self.search.fits_of(keys):
            if self.search.reproduces(fit) if fit.forms else self.matches:
                return fit
        return None

    def needs_all_of(self, keys: Collection[FormKey]) -> bool:
        """Whether the output is lost without any one of these forms."""
        return all(self.fit_of(set(keys) - {key}) is None for key in keys)

    def accepted_fit(self, accept: Collection[str]) -> Fit | None:
        """A fit that has only accepted causes. A team has chosen those, so they need no evidence."""
        fit = None if self.matches or self.mistyped or not accept else self.search.fit_within(accept)
        if fit is None:
            return None
        fitted = [form for form in fit.forms if form.variant.fitted and not form.cause.native]
        return fit if all(self.evidence(fit, form.cause.name) >= BITS_FOR_A_CAUSE for form in fitted) else None

    def native_fit(self) -> Fit | None:
        """A fit of only what the target's own runtime does."""
        natives = [name for name, cause in self.search.causes.items() if cause.native]
        return None if self.mistyped else self.search.fit_within(natives)

    @cached_property
    def _without_tolerance(self) -> "Trial":
        if isinstance(self.allowed, FloatBound) or not self.allowed:
            return self
        return Trial(self._given, self.call, 0)

    def equals_target(self, target: str) -> bool:
        if self.mistyped or self.expected is None:
            return False
        exact, key = self._without_tolerance, (other_target.name, target)
        if target == self.call["target"]:
            return exact.matches
        fit = exact.fit_of([key])
        return fit is not None and key in fit.keys

    @cached_property
    def targets(self) -> list[str]:
        """Every target whose output is the actual one."""
        return list(filter(self.equals_target, TARGETS))

    @cached_property
    def _blanks(self) -> set[float]:
        """The values that any broken kernel gives: 0, the zero point, the bounds and the type's limits."""
        return {0, self._zero_point, *self.plan.result_range, *self.plan._replace(bounds=None).result_range}

    @cached_property
    def _zero_point(self) -> int:
        quant = self.plan.output.quant
        return quant.offset if quant else int(self.call.get("offset") or 0)

    def evidence(self, fit: Fit, name: str) -> float:
        """In bits, for one cause of a fit, beyond what its other causes explain."""
        variants = [form.variant for form in fit.forms if form.cause.name == name]
        if not variants or not variants[0].telling or self.expected is None:
            return 0
        found = self._evidence_against(fit.without(name)) if len(fit.forms) > 1 else self.evidence_alone
        return found.places + (0 if variants[0].fitted else found.values)

    @cached_property
    def evidence_alone(self) -> Evidence:
        return Evidence(0, 0) if self.expected is None else self._evidence_against(Fit(()))

    def _evidence_against(self, rest: Fit) -> Evidence:
        output = self.search.output_of(rest)
        if output is None or output.shape != self.actual.shape:
            output = np.zeros_like(self.actual)
        wrong = differing(self.actual, output, self.search.tolerance) if rest.forms or self.problem else self.wrong
        return evidence_in(self.actual, output, wrong, self._blanks)

    @cached_property
    def is_minimal(self) -> bool:
        """Whether the call is a minimal example: a few outputs that are all wrong, or inputs that repeat one value."""
        if self.actual.size == 1:
            return True
        if any((self.actual == np.float64(value)).all() for value in (0, self._zero_point)):
            return False
        repeating = (data.size and (data == data.flat[0]).all() for data in map(np.asarray, self.call.tensors.values()))
        return bool(self.actual.size <= _FEW and self.wrong.all()) or all(repeating)

    def weighed(self, fit: Fit) -> Fit:
        """By this output alone."""
        return fit.weighed(partial(self.evidence, fit))


def _wrong_type(actual: object, expected: object) -> str | None:
    theirs, ours = np.asarray(actual).dtype, np.asarray(expected).dtype
    if theirs != ours:
        return f"the output has dtype {theirs}, but should have {ours}"
    if isinstance(actual, QTensor) and isinstance(expected, QTensor) and actual.quant != expected.quant:
        return f"the output has {actual.quant}, but should have {expected.quant}"
    return None
