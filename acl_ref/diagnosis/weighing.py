"""What one wrong output is worth as evidence for the causes that reproduce it."""

from functools import cached_property

import numpy as np

from ..checks import Array
from ..formats import offset_of, with_data
from ..plan import AnyPlan
from .catalogue import unnamed_cause
from .evidence import BITS_FOR_A_CAUSE, Evidence, distinct_mismatches, evidence_in, sampled
from .fits import Fit, variants_of
from .search import Search
from .tolerance import differing
from .variants import NEAR_MISS, ONLY_HALVES, Cause, output_zero_point

_MOST_OUTPUTS_OF_A_MINIMAL_EXAMPLE = 4
_FEW_INPUT_VALUES = 16


class Weighing:
    """The evidence in the output that `search` is about."""

    def __init__(self, search: Search, has_problem: bool) -> None:
        """`has_problem` says that the output could not be compared element by element, so `search.wrong` is void."""
        self._search, self._has_problem = search, has_problem
        self._call, self._actual, self._expected = search.call, search.actual, search.expected

    def with_evidence(self, fits: list[Fit]) -> list[Fit]:
        """The output's fits with each cause marked as proven or not, by the evidence of this output alone.

        If every fit has a rare cause, then an unlisted fault is about as likely, and more evidence is needed.
        """
        forfeit = BITS_FOR_A_CAUSE if all(any(cause.rare for cause in fit.causes) for fit in fits) else 0

        def weighed(fit: Fit) -> Fit:
            return fit.with_evidence(lambda name: self.bits_for(fit, name) - forfeit)

        return list(map(weighed, fits))

    def bits_for(self, fit: Fit, name: str) -> float:
        """The bits of evidence for the named cause of a fit, beyond what the fit's other causes explain."""
        variants = [part.variant for part in fit.parts if part.cause.name == name]
        if not variants or not variants[0].distinctive or self._expected is None or self._is_ambiguous:
            return 0
        found = self._evidence_beyond(fit.without(name)) if len(fit.parts) > 1 else self.evidence
        bits = found.places + (0 if variants[0].fitted else found.values)
        # Two causes may undo each other's errors. Those errors are not in the output, so they are no evidence.
        return min(bits, sum(self.evidence))

    @cached_property
    def evidence(self) -> Evidence:
        """The evidence for any cause that reproduces the output on its own."""
        return Evidence(0, 0) if self._expected is None else self._evidence_beyond(Fit(()))

    @cached_property
    def near_miss(self) -> Fit | None:
        """A slip that is no listed cause and gives this output too, or None."""
        return self._fit_of_unnamed(NEAR_MISS)

    @cached_property
    def is_minimal(self) -> bool:
        """Whether the call is a minimal example: inputs that each repeat one value, or a few values in and out.

        In the second kind, every output must be wrong. Many faults give only zeros, or one value where the right
        outputs differ, so several such outputs do not count.
        """
        actual, expected = self._actual, self._expected
        if actual.size != 1 and any((actual == np.float64(zero)).all() for zero in self._zeros):
            return False
        if all(data.size and (data == data.flat[0]).all() for data in map(np.asarray, self._call.tensors.values())):
            return True
        if expected is None or actual.size > _MOST_OUTPUTS_OF_A_MINIMAL_EXAMPLE:
            return False
        is_stuck = np.unique(actual).size == 1 and np.unique(expected).size > 1
        return self._has_few_input_values and bool(self._search.wrong.all()) and not is_stuck

    @cached_property
    def _is_ambiguous(self) -> bool:
        """Whether a near miss keeps this output from being evidence for any cause.

        Where every fraction is a half, many slips give what truncation gives, but truncation is far likelier.
        """
        return self.near_miss is not None and self._fit_of_unnamed(ONLY_HALVES) is None

    def _fit_of_unnamed(self, cause: Cause) -> Fit | None:
        """The fit of the first variant that gives the output, of a cause that the search itself never tries."""
        parts = variants_of(unnamed_cause(self._call.operator, cause.name), self._call, self._search.functions_run)
        return next(filter(self._search.reproduces, (Fit((part,)) for part in parts)), None)

    def _evidence_beyond(self, others: Fit) -> Evidence:
        """The evidence in the mismatches that are left when the `others` are applied."""
        search, actual = self._search, self._actual
        output = search.output_of(others)
        if output is None or output.shape != actual.shape:
            output = np.zeros_like(actual)
        wrong = differing(actual, output, search.tolerance) if others.parts or self._has_problem else search.wrong
        if self._has_few_input_values:  # an example made by hand fills its vectors with repeats on purpose
            counted = sampled(np.flatnonzero(wrong))
        else:
            counted = distinct_mismatches(actual, output, wrong, self._limits)
        return evidence_in(actual, output, wrong, counted, self._blanks)

    @cached_property
    def _has_few_input_values(self) -> bool:
        """Whether the call's tensors hold only a few distinct values. Large ones are judged by a sample."""
        samples = (sampled(np.asarray(tensor).ravel()) for tensor in self._call.tensors.values())
        return sum(np.unique(sample).size for sample in samples) <= _FEW_INPUT_VALUES

    @cached_property
    def _plan(self) -> AnyPlan:
        """The call's plan. A call that the reference refuses has none, and is never weighed."""
        return self._call.plan()

    @cached_property
    def _zeros(self) -> set[float]:
        """The stored 0, and the value that stands for real 0."""
        return {0, output_zero_point(self._call, self._plan)}

    @cached_property
    def _limits(self) -> set[float]:
        """The values to which outputs saturate: the bounds, and the type's limits."""
        return {*self._plan.result_range, *self._plan._replace(bounds=None).result_range}

    @cached_property
    def _blanks(self) -> list[float | Array]:
        """The values that any broken kernel gives: 0, the zero point, the bounds and the type's limits.

        For a layer, so is the output of the bias alone, which comes of reading only padding or of summing nothing.
        Where that is also the right output it still counts, unless the back end gives nothing else.
        """
        call = self._call
        blanks: list[float | Array] = [*self._zeros | self._limits]
        if call.get("bias") is not None and "weights" in call and self._search.comparable:
            weights = call["weights"]
            zeros = np.broadcast_to(offset_of(weights), weights.shape).astype(weights.dtype)
            of_bias_alone = call.replace(weights=with_data(weights, zeros)).output()
            is_informative = (of_bias_alone == self._expected) & (of_bias_alone != self._actual).any()
            blanks.append(np.where(is_informative, np.nan, of_bias_alone))
        return blanks
