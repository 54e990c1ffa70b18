"""The search for arithmetic that reproduces a back end's output exactly."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .. import blocks
from ..checks import Array
from ..errors import AclRefError
from ..geometry import Shape
from ..steps import Function, hooked, swapping
from .calls import Call
from .defects import CHANGES_SHAPE, DEFECTS
from .mismatches import index_of
from .mistakes import MISTAKES
from .tolerance import differing
from .variants import Cause, Variant, block_of, job_of

CAUSES = {
    cause.name: cause for cause in (*MISTAKES[:-1], *DEFECTS, MISTAKES[-1])
}  # an unwritten leftover fits most easily
_PROBE = 1024  # elements


class Fit(NamedTuple):
    """One cause, or several at once, whose arithmetic gives the back end's output."""

    causes: tuple[Cause, ...]
    forms: tuple[int, ...]  # which of each cause's variants
    variant: Variant

    @property
    def name(self) -> str:
        return " + ".join(cause.name for cause in self.causes)


class Search:
    """Most variants are ruled out on a small block around a known mismatch. Only the rest run in full."""

    def __init__(
        self, call: Call, actual: Array, expected: Array | None, tolerance: float, probe: Shape | None
    ) -> None:
        self.call, self.actual, self.expected, self.tolerance = call, actual, expected, tolerance
        self.probes = [probe] if probe is not None and actual.size > _PROBE else []

    def fits(self, steps: set[Function]) -> list[Fit]:
        """Every single cause that fits or else every smallest combination. `steps` are those that the call runs."""
        singles = [
            Fit((cause,), (form,), variant)
            for cause in CAUSES.values()
            for form, variant in enumerate(cause.variants(self.call))
            if variant.rewrite or variant.edits or variant.swapped & steps
        ]
        defects = [fit for fit in singles if fit.causes[0] in DEFECTS]
        mistakes = [fit for fit in singles if fit not in defects and fit.variant.combines and not fit.variant.edits]
        defects.sort(key=lambda fit: fit.causes[0] is CHANGES_SHAPE)
        if self.expected is None or self.expected.shape != self.actual.shape:
            singles, mistakes = defects, []
        found = self.among(singles)
        if not any(fit in defects for fit in found):  # the library can have several defects in one call
            found += self.among(_combined(defects, 2)) or self.among(_combined(defects, 3))
        return found or self.among(_combined(mistakes, 2))

    def among(self, candidates: Iterable[Fit]) -> list[Fit]:
        found: dict[str, Fit] = {}
        for fit in candidates:
            if fit.name not in found and self._reproduces(fit.variant):
                found[fit.name] = fit
        return list(found.values())

    @np.errstate(all="ignore")
    def _reproduces(self, variant: Variant) -> bool:
        try:
            if not (variant.edits or self._passes_probes(variant)):
                return False
            if variant.swaps or variant.rewrite or self.expected is None:
                output = variant.output(self.call, self.actual)
            else:
                output = reduce(lambda so_far, edit: edit(so_far, self.actual), variant.edits, self.expected)
        except (AclRefError, ValueError):  # arguments that the variant makes invalid, or an output of another shape
            return False
        if output.shape != self.actual.shape:
            return False
        mask = differing(self.actual, output, self.tolerance)
        if mask.any() and self.probes and not variant.edits:
            self.probes.append(index_of(int(mask.argmax()), mask.shape))  # likely to rule out its relatives too
        return not mask.any()

    def _passes_probes(self, variant: Variant) -> bool:
        if not self.probes:
            return True
        job = job_of(variant.rewrite(self.call) if variant.rewrite else self.call, variant.swaps)
        if job.shape != self.actual.shape:
            return False
        theirs, extents = job.on_grid(self.actual), blocks.extents(job.block or job.grid, _PROBE)
        with hooked(swapping(variant.swaps)):
            for probe in self.probes:
                block = blocks.containing(job.grid_index(probe), extents, job.grid)
                if differing(theirs[block], block_of(job, block), self.tolerance).any():
                    return False
        return True


def _combined(fits: list[Fit], size: int) -> Iterator[Fit]:
    for group in combinations(fits, size):
        pairs = list(combinations(group, 2))
        if not any(a.causes == b.causes or a.variant.swapped & b.variant.swapped for a, b in pairs):
            causes, forms = (sum(column, ()) for column in list(zip(*group, strict=True))[:2])
            yield Fit(causes, forms, reduce(Variant.__and__, (fit.variant for fit in group)))
