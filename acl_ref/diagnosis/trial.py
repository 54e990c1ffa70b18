"""One output of a back end, compared with the reference's."""

from collections.abc import Collection
from functools import cached_property, partial

import numpy as np

from .. import checks
from ..call import Call
from ..cases.axes import with_stated_axes
from ..checks import Array
from ..errors import BadValueError, bad_type, bad_value
from ..formats import QTensor
from ..targets import TARGETS, checked_target
from .evidence import BITS_FOR_A_CAUSE
from .fits import Fit, VariantKey
from .mistakes.structure import other_target
from .reference import Reference, reference_run
from .search import Search
from .several import as_one, checked_arrays, difference_in_rows
from .tolerance import FloatBound, differing, float_bound
from .weighing import Weighing


class Trial:
    """The comparison of one output with the reference's, and the search for its causes, which starts when asked.

    A call that the reference refuses is an error, unless a listed defect gives the back end's output for it.
    """

    def __init__(self, actual: object, call: Call, tolerance: float | None, strict: bool = False) -> None:
        """With `strict`, the output must also have the reference's dtype. A QTensor's quantization always counts."""
        self.call = call
        self._tolerance = None if tolerance is None else float(checks.real("tolerance", tolerance, 0))
        self.problem: str | None = None  # why the mismatch cannot be described element by element
        self.reference: Reference | None = None
        self.expected: Array | None = None
        self.wrong = np.zeros((), bool)  # marks the mismatches
        self.mistyped = False  # the output has the wrong dtype or quantization, so its values were not compared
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
        # Copies, because the search may come later, and a back end may use one buffer for all its outputs.
        self._arrays = [array.copy() for array in checked_arrays(actual, self.plan.outputs)]
        self.actual, self.expected = as_one(self._arrays), self.reference.output
        results = actual if isinstance(actual, tuple | list) and len(self.plan.outputs) > 1 else (actual,)
        problems = map(partial(_wrong_type, strict=strict), results, self.reference.results)
        self.problem = next(filter(None, problems), None)
        self.mistyped = self.problem is not None
        if not self.mistyped:
            self._compare(self.expected, tolerance)

    def _compare(self, expected: Array, tolerance: float | None) -> None:
        """Set `wrong`, and `problem` if need be. Raises for a kind of output or a tolerance that cannot be judged."""
        actual, outputs = self.actual, self.plan.outputs
        if expected.dtype.kind != "f" and actual.dtype.kind == "f" and actual.size:
            raise bad_type("actual", actual, f"integers, like the reference's {expected.dtype}")
        if tolerance is not None and expected.dtype.kind != "f" and tolerance >= (span := 256**expected.itemsize - 1):
            raise bad_value("tolerance", tolerance, f"below {span}, or else every {expected.dtype} output would match")
        if actual.shape == expected.shape:
            self.wrong = differing(actual, expected)
            if self.wrong.any():
                self.wrong = differing(actual, expected, self.allowed)
            if len(outputs) > 1 and self.wrong.any():
                self.problem = difference_in_rows(self.wrong, outputs)
        elif len(outputs) > 1:
            self.problem = f"there are {len(actual):,} {outputs[0].name}, but there should be {len(expected):,}"
        else:
            self.problem = f"the output has shape {actual.shape}, but should have {expected.shape}"

    @cached_property
    def allowed(self) -> float | FloatBound:
        """The user's tolerance, or else the bound for a float sum. That takes time, and an equal output needs none."""
        if self._tolerance is None and self.expected is not None and not self.mistyped:
            return float_bound(self.call) or 0.0
        return self._tolerance or 0.0

    @cached_property
    def matches(self) -> bool:
        """Whether the output has the right shape and type, and every element is within the tolerance."""
        return self.problem is None and not self.wrong.any()

    @cached_property
    @np.errstate(all="ignore")
    def search(self) -> Search:
        """The search for this output's causes, with the tolerance that a variant's output is allowed."""
        tolerance: float | Array
        if isinstance(self.allowed, FloatBound):  # a variant's sums have the reference's errors, and one more rounding
            error = self.allowed.error
            last_place = np.nan_to_num(np.spacing(np.abs(self.actual).astype(self.allowed.low.dtype)), posinf=0)
            tolerance = np.asarray((error if error.shape == self.actual.shape else error.max(initial=0)) + last_place)
        else:
            tolerance = self.allowed
        functions_run = self.reference.functions_run if self.reference else None
        return Search(with_stated_axes(self.call), self.actual, self.expected, self.wrong, tolerance, functions_run)

    @cached_property
    def weighing(self) -> Weighing:
        """What the output is worth as evidence."""
        return Weighing(self.search, self.problem is not None)

    @cached_property
    def fits(self) -> list[Fit]:
        """Every fit that explains the output, whether or not it has evidence."""
        return [] if self.matches or self.mistyped else self.search.fits()

    def fit_of(self, keys: Collection[VariantKey]) -> Fit | None:
        """The fit of these variants that gives the back end's output, right or wrong; None if they give another."""
        for fit in () if self.mistyped else self.search.fits_of(keys):
            if self.search.reproduces(fit) if fit.parts else self.matches:
                return fit
        return None

    def needs_all_of(self, keys: Collection[VariantKey]) -> bool:
        """Whether leaving out any one of these variants loses the back end's output."""
        return all(self.fit_of(set(keys) - {key}) is None for key in keys)

    def accepted_fit(self, accept: Collection[str]) -> Fit | None:
        """A fit that explains a mismatch with only the causes in `accept`, or None.

        The user has chosen those causes, so they need no evidence, unless they take their values from the output.
        """
        fit = None if self.matches or self.mistyped or not accept else self.search.fit_within(accept)
        if fit is None:
            return None
        fitted = [part for part in fit.parts if part.variant.fitted and not part.cause.native]
        return fit if all(self.weighing.bits_for(fit, part.cause.name) >= BITS_FOR_A_CAUSE for part in fitted) else None

    def native_fit(self) -> Fit | None:
        """A fit that explains the output with only what the target's own runtime does, or None."""
        natives = [name for name, cause in self.search.causes.items() if cause.native]
        return None if self.mistyped else self.search.fit_within(natives)

    @cached_property
    def _without_tolerance(self) -> "Trial":
        """The same comparison without the user's tolerance. The bound for a float sum still applies."""
        if isinstance(self.allowed, FloatBound) or not self.allowed:
            return self
        return Trial(self._arrays if len(self._arrays) > 1 else self.actual, self.call, 0)

    def equals_target(self, target: str) -> bool:
        """Whether the back end's output is the one that `target` gives, whatever tolerance the user allowed."""
        if self.mistyped or self.expected is None:
            return False
        exact, key = self._without_tolerance, (other_target.name, target)
        if target == self.call["target"]:
            return exact.matches
        fit = exact.fit_of([key])
        return fit is not None and key in fit.keys

    @cached_property
    def targets(self) -> list[str]:
        """Every target whose output is the back end's."""
        return list(filter(self.equals_target, TARGETS))


class UnjudgedTrial(Trial):
    """Takes the place of a case that could not be compared, so that it does not hide the verdicts on the others."""

    def __init__(self, call: Call, error: Exception) -> None:
        self.call, self.error, self.problem = call, error, f"it could not be judged: {error}"
        self.allowed, self.reference, self.expected = 0.0, None, None
        self.actual, self.wrong, self.mistyped = np.zeros(0), np.zeros((), bool), True


def _wrong_type(actual: object, expected: object, strict: bool) -> str | None:
    """Describe a wrong quantization or, if `strict`, a wrong dtype. None if the output has neither."""
    if strict and (theirs := np.asarray(actual).dtype) != (ours := np.asarray(expected).dtype):
        return f"the output has dtype {theirs}, but should have {ours}"
    if isinstance(actual, QTensor) and isinstance(expected, QTensor) and actual.quant != expected.quant:
        return f"the output has {actual.quant}, but should have {expected.quant}"
    return None
