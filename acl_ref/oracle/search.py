"""The search for arithmetic that reproduces a back end's output exactly."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..engine import blocks
from ..engine.job import Job
from ..engine.loop import run_block
from ..errors import AclRefError
from ..geometry import Shape
from ..steps import Function, hooked, swapping
from .calls import Call
from .catalogue import defects_of, mistakes_of
from .mismatches import index_of
from .mistakes.rounding import half_precision_sum
from .mistakes.structure import leftover_skipped
from .tolerance import differing
from .variants import Cause, Variant

_FITS_EASILY = (half_precision_sum.name, leftover_skipped.name)  # so each is tried only if nothing before it fits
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
        self, call: Call, actual: Array, expected: Array | None, tolerance: float | Array, probe: Shape | None
    ) -> None:
        self.call, self.actual, self.expected, self.tolerance = call, actual, expected, tolerance
        self.probes = [probe] if probe is not None and actual.size > _PROBE else []

    def fits(self, steps: set[Function]) -> list[Fit]:
        """Every single cause that fits or else every smallest combination. `steps` are those that the call runs."""
        mistakes, defects = (
            [
                Fit((cause,), (form,), variant)
                for cause in causes
                for form, variant in enumerate(cause.variants(self.call))
                if variant.rewrite or variant.edits or variant.swapped & steps
            ]
            for causes in (mistakes_of(self.call.operator), defects_of(self.call["target"]))
        )
        if self.expected is None or self.expected.shape != self.actual.shape:
            mistakes = []
        found = self.among([*(fit for fit in mistakes if fit.name not in _FITS_EASILY), *defects])
        if not any(fit in defects for fit in found):  # the library can have several defects in one call
            found += self.among(_combined(defects, 2)) or self.among(_combined(defects, 3))
        for name in _FITS_EASILY:
            found = found or self.among(fit for fit in mistakes if fit.name == name)
        return found or self.among(_combined([m for m in mistakes if m.variant.combines and not m.variant.edits], 2))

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
        if self.expected is not None and np.array_equal(output, self.expected, equal_nan=True):
            return False  # it changes nothing, and is near only within the tolerance
        mask = differing(self.actual, output, self.tolerance)
        if mask.any() and self.probes and not variant.edits:
            self.probes.append(index_of(int(mask.argmax()), mask.shape))  # likely to rule out its relatives too
        return not mask.any()

    def _passes_probes(self, variant: Variant) -> bool:
        if not self.probes:
            return True
        job = variant.plan(self.call).work
        if not isinstance(job, Job):
            return True
        if job.shape != self.actual.shape:
            return False
        theirs, extents = job.on_grid(self.actual), blocks.extents(job.block or job.grid, _PROBE)
        allowed = job.on_grid(np.broadcast_to(self.tolerance, job.shape))
        with hooked(swapping(variant.swaps)):
            for probe in self.probes:
                block = blocks.containing(job.grid_index(probe), extents, job.grid)
                if differing(theirs[block], run_block(job, block), allowed[block]).any():
                    return False
        return True


def _combined(fits: list[Fit], size: int) -> Iterator[Fit]:
    for group in combinations(fits, size):
        pairs = list(combinations(group, 2))
        if not any(a.causes == b.causes or a.variant.swapped & b.variant.swapped for a, b in pairs):
            causes, forms = (sum(column, ()) for column in list(zip(*group, strict=True))[:2])
            yield Fit(causes, forms, reduce(Variant.__and__, (fit.variant for fit in group)))
