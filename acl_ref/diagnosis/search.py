"""The search for arithmetic that reproduces a back end's output exactly."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine import blocks
from ..engine.job import Job
from ..engine.loop import run_block
from ..errors import AclRefError
from ..geometry import Shape
from ..hooks import Function
from .catalogue import defects_of, mistakes_of
from .fits import CauseVariant, Fit, VariantKey, combined, compatible, variants_of
from .mismatches import index_of
from .tolerance import differing
from .variants import Cause, Variant

_PROBE_ELEMENTS = 1024
_LARGEST_WITHOUT_PROBES = 8 * _PROBE_ELEMENTS
_MOST_AT_ONCE = 4  # the most defects, or accepted causes, that one call is searched for together
# When pairs are tried, the 3 single variants nearest to the output are paired with every other variant. The 8 nearest
# are paired with every variant that changes the output.
_NEAREST, _NEAR = 3, 8


class Distance(NamedTuple):
    """How far a variant's output is from the back end's."""

    elements: int  # that differ
    total: float  # the sum of the differences' magnitudes


class Search:
    """The search for one output. It remembers each fit that it has tried.

    On a large output, a variant is first run on *probes*, which are small blocks around known mismatches. That rules
    out most variants without computing their whole output.
    """

    def __init__(
        self,
        call: Call,
        actual: Array,
        expected: Array | None,
        wrong: Array,
        tolerance: float | Array,
        functions_run: set[Function] | None,
    ) -> None:
        """`expected` and `functions_run` come from the reference's run, and are None if it refuses the call.

        `wrong` marks the mismatches, and `tolerance` is how far a variant's output may be from `actual`.
        """
        self.call, self.actual, self.expected, self.wrong = call, actual, expected, wrong
        self.tolerance, self.functions_run = tolerance, functions_run
        self.comparable = expected is not None and expected.shape == actual.shape
        self._variants: dict[str, list[CauseVariant]] = {}
        self._reproduced: dict[frozenset[VariantKey], bool] = {}
        self._distances: dict[frozenset[VariantKey], Distance] = {}

    @cached_property
    def causes(self) -> dict[str, Cause]:
        """Every cause that the call can have, by name."""
        mistakes = [] if self.expected is None else mistakes_of(self.call.operator)
        return {cause.name: cause for cause in (*mistakes, *defects_of(self.call["target"]))}

    def variants(self, *names: str) -> list[CauseVariant]:
        """The variants that the named causes have for this call."""
        for name in names:
            if name in self.causes and name not in self._variants:
                self._variants[name] = variants_of(self.causes[name], self.call, self.functions_run)
        return [part for name in names for part in self._variants.get(name, ())]

    def fits(self) -> list[Fit]:
        """Find every single variant that explains the output, or else the smallest combinations that do."""
        parts = self.variants(*self.causes)
        if self.expected is not None and len(self.call.plan().outputs) > 1:  # edits expect a single tensor
            parts = [part for part in parts if part.cause.native or not part.variant.edits]
        elif not self.comparable:  # only an edit or a defect gives another shape
            parts = [part for part in parts if part.cause.native or part.variant.only_edits]
        unfitted = [part for part in parts if not part.variant.fitted]

        found = self._explaining(combined(unfitted, 1))
        has_exact_fit = any(not fit.loose for fit in found)
        natives = [part for part in unfitted if part.cause.native]
        for size in range(2, _MOST_AT_ONCE + 1):  # a runtime can have several defects in one call
            if not any(fit.native for fit in found):
                found += self._explaining(combined(natives, size))
        if not has_exact_fit:
            found += self._explaining(Fit((part,)) for part in parts if part.variant.fitted)
        if self.comparable and not any(fit.specific or fit.harmless for fit in found):
            found += self._explaining(self._pairs([part for part in parts if Fit((part,)) not in found]))
        return found

    def fit_within(self, names: Collection[str]) -> Fit | None:
        """Find the smallest fit that explains the output with only the named causes."""
        parts = self.variants(*sorted(names))
        candidates = (fit for size in range(1, _MOST_AT_ONCE + 1) for fit in combined(parts, size))
        return next(filter(self.explains, candidates), None)

    def fits_of(self, keys: Collection[VariantKey]) -> Iterator[Fit]:
        """List the fits that apply all the causes in `keys`, each in one of its given variants, the smallest first.

        A cause that a runtime has in only some calls may be left out.
        """
        choices: list[list[CauseVariant | None]] = []
        for name in sorted({name for name, _ in keys}):
            if parts := [part for part in self.variants(name) if part.key in keys]:
                is_optional = parts[0].cause.native or parts[0].cause.intermittent
                choices.append([None, *parts] if is_optional else [*parts])
        groups = sorted((tuple(filter(None, choice)) for choice in product(*choices)), key=len)
        return (Fit(group) for group in groups if compatible(group))

    def in_this_call(self, fit: Fit) -> tuple[CauseVariant, ...]:
        """This call's counterparts of the parts of a fit that was found for another call."""
        return tuple(part for part in self.variants(*(cause.name for cause in fit.causes)) if part.key in fit.keys)

    def explains(self, fit: Fit) -> bool:
        """Whether the fit reproduces the output, and each of its causes has acted.

        A cause has acted if the output is lost when the feature that it is named for is taken away.
        """
        controls = (control for part in fit.parts for control in fit.controls(part) if control.parts)
        return self.reproduces(fit) and not any(map(self.reproduces, controls))

    def reproduces(self, fit: Fit) -> bool:
        """Whether the fit's arithmetic gives the back end's output."""
        if fit.keys not in self._reproduced:
            self._reproduced[fit.keys] = self._passes_probes(fit) and self._gives_the_whole_output(fit)
        return self._reproduced[fit.keys]

    @np.errstate(all="ignore")
    def output_of(self, fit: Fit) -> Array | None:
        """The whole output of the fit's arithmetic, or None if it makes the call invalid."""
        variant = fit.variant
        try:
            if variant.only_edits and self.expected is not None:
                return variant.edited(self.expected, self.actual)
            return variant.output(self.call, self.actual)
        except (AclRefError, ValueError):
            return None

    def _explaining(self, candidates: Iterable[Fit]) -> list[Fit]:
        """Those of the candidates that explain the output."""
        return list(filter(self.explains, candidates))

    def _pairs(self, parts: list[CauseVariant]) -> Iterator[Fit]:
        """List the pairs of these variants that reproduce the output, trying only the likely ones.

        Where a back end has two faults, one of them alone mostly comes near to its output. So each pair starts from one
        of the variants that came nearest.
        """
        parts = [part for part in parts if part.variant.combines and not part.cause.native]
        if self._probes:  # an edit needs the whole output, which is too slow for every pair
            parts = [part for part in parts if not part.variant.edits]
        self.reproduces(Fit(()))
        unchanged = self._distances.get(frozenset())
        distances = {part.key: self._distances.get(frozenset([part.key])) for part in parts}
        # Variants at the same distance have most likely given the same output, so one is tried for all of them.
        by_distance = {distances[part.key]: part for part in reversed(parts) if not part.variant.fitted}
        changed = [distance for distance in by_distance if distance is not None and distance != unchanged]
        by_elements, by_total = sorted(changed), sorted(changed, key=lambda distance: distance.total)
        nearest, near = ({*by_elements[:number], *by_total[:number]} for number in (_NEAREST, _NEAR))
        for distance in sorted(near):
            first = by_distance[distance]
            for second in parts:
                worth_trying = distance in nearest or distances[second.key] in changed
                if worth_trying and compatible((first, second)) and self.reproduces(Fit((first, second))):
                    alike = [part for part in parts if distances[part.key] == distance]
                    yield from (Fit((part, second)) for part in alike if compatible((part, second)))

    @cached_property
    def _probes(self) -> list[Shape]:
        """The index of one mismatch in each probe. A small output has none."""
        if not self.comparable or self.actual.size <= _LARGEST_WITHOUT_PROBES:
            return []
        return [index_of(int(self.wrong.argmax()), self.actual.shape)]

    def _gives_the_whole_output(self, fit: Fit) -> bool:
        """Run the fit on the whole call, and say whether it gives the back end's output.

        If it does not, this notes how far off it is or, on a large output, adds a probe at its first mismatch.
        """
        output = self.output_of(fit)
        if output is None or output.shape != self.actual.shape:
            return False
        wrong = differing(self.actual, output, self.tolerance)
        if self.comparable:  # a variant that leaves a wrong element as it was cannot explain it, whatever the tolerance
            wrong |= self.wrong & (output == self.expected)
        if not self._probes:
            self._distances[fit.keys] = _distance(self.actual, output, wrong)
        elif wrong.any() and not fit.variant.edits:  # this place is likely to rule out similar variants too
            self._probes.append(index_of(int(wrong.argmax()), wrong.shape))
        return not wrong.any()

    @np.errstate(all="ignore")
    def _passes_probes(self, fit: Fit) -> bool:
        """Whether the fit gives the back end's values in every probe. True if it cannot be run block by block."""
        variant = fit.variant
        if not self._probes or variant.edits:
            return True
        try:
            job = variant.plan(self.call).work
            if not isinstance(job, Job):
                return True
            if job.shape != self.actual.shape:
                return False
            return all(self._passes_probe(fit, variant, job, probe) for probe in self._probes)
        except (AclRefError, ValueError):
            return False

    def _passes_probe(self, fit: Fit, variant: Variant, job: Job, probe: Shape) -> bool:
        """Whether the fit gives the back end's values in the block around one index. Notes how far off it is."""
        extents = blocks.extents(job.block or job.grid, _PROBE_ELEMENTS)
        block = blocks.containing(job.grid_index(probe), extents, job.grid)
        theirs = job.on_grid(self.actual)[block]
        tolerance = job.on_grid(self.tolerance)[block] if isinstance(self.tolerance, np.ndarray) else self.tolerance
        output = variant.computed(partial(run_block, job, block), theirs)
        wrong = differing(theirs, output, tolerance)
        self._distances.setdefault(fit.keys, _distance(theirs, output, wrong))
        return not wrong.any()


@np.errstate(all="ignore")
def _distance(actual: Array, output: Array, wrong: Array) -> Distance:
    """The number of elements that `wrong` marks, and the sum of their absolute differences."""
    total = float(np.abs(actual[wrong].astype(np.float64) - output[wrong]).sum())
    return Distance(int(np.count_nonzero(wrong)), math.inf if math.isnan(total) else total)
