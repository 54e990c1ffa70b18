"""The search for arithmetic that reproduces a back end's output exactly."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import product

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
from .fits import Fit, Form, FormKey, combined, compatible, forms_of
from .mismatches import index_of
from .tolerance import differing
from .variants import Cause, Variant

_PROBE = 1024  # elements
_WHOLE = 8 * _PROBE  # an output up to this size is computed whole
_AT_ONCE = (1, 2, 3, 4)  # defects in one call
_NEAREST, _NEAR = 3, 8  # of the single causes, those that are paired with any other, and with any that shows


class Search:
    """On a large output, most variants are ruled out on small blocks around known mismatches, the probes."""

    def __init__(
        self,
        call: Call,
        actual: Array,
        expected: Array | None,
        wrong: Array,
        tolerance: float | Array,
        steps: set[Function] | None,
    ) -> None:
        """`expected` and `steps` are the reference's, or None if it refuses the call. `tolerance` is a variant's."""
        self.call, self.actual, self.expected, self.wrong = call, actual, expected, wrong
        self.tolerance, self.steps = tolerance, steps
        self.comparable = expected is not None and expected.shape == actual.shape
        self._forms: dict[str, list[Form]] = {}
        self._reproduced: dict[frozenset[FormKey], bool] = {}
        self._distances: dict[frozenset[FormKey], tuple[float, float]] = {}

    @cached_property
    def causes(self) -> dict[str, Cause]:
        mistakes = [] if self.expected is None else mistakes_of(self.call.operator)
        return {cause.name: cause for cause in (*mistakes, *defects_of(self.call["target"]))}

    def forms(self, name: str) -> list[Form]:
        if name not in self._forms:
            self._forms[name] = forms_of(self.causes[name], self.call, self.steps) if name in self.causes else []
        return self._forms[name]

    def _all_forms(self, names: Iterable[str]) -> list[Form]:
        return [form for name in names for form in self.forms(name)]

    def fits(self) -> list[Fit]:
        """Every single form that fits, or else the smallest combinations."""
        forms = self._all_forms(self.causes)
        if self.expected is not None and len(self.call.plan().outputs) > 1:  # a table, of a length that the data decide
            forms = [form for form in forms if form.cause.native or not form.variant.edits]
        elif not self.comparable:  # only an edit or a defect gives another shape
            forms = [form for form in forms if form.cause.native or form.variant.only_edits]
        found = self._among(Fit((form,)) for form in forms if not form.variant.fitted)
        exact = any(not fit.loose for fit in found)
        if not any(fit.native for fit in found):  # a runtime can have several defects in one call
            natives = [form for form in forms if form.cause.native and not form.variant.fitted]
            found += next(filter(None, (self._among(combined(natives, size)) for size in _AT_ONCE[1:])), [])
        if not exact:
            found += self._among(Fit((form,)) for form in forms if form.variant.fitted)
        if self.comparable and not any(fit.specific for fit in found):
            found += self._among(self._pairs([form for form in forms if Fit((form,)) not in found]))
        return found

    def fit_within(self, names: Collection[str]) -> Fit | None:
        """The smallest fit that has only these causes."""
        forms = self._all_forms(sorted(names))
        return next((fit for size in _AT_ONCE for fit in combined(forms, size) if self.reproduces(fit)), None)

    def fits_of(self, keys: Collection[FormKey]) -> Iterator[Fit]:
        """The ways to apply all these causes, each in one of its given forms. Some causes need not show."""
        choices: list[list[Form | None]] = []
        for name in sorted({name for name, _ in keys}):
            if forms := [form for form in self.forms(name) if form.key in keys]:
                choices.append([None, *forms] if forms[0].cause.native or forms[0].cause.intermittent else [*forms])
        groups = sorted((tuple(filter(None, choice)) for choice in product(*choices)), key=len)
        return (Fit(group) for group in groups if compatible(group))

    def in_this_call(self, fit: Fit) -> tuple[Form, ...]:
        """The forms of another call's fit."""
        return tuple(form for cause in fit.causes for form in self.forms(cause.name) if form.key in fit.keys)

    def _among(self, candidates: Iterable[Fit]) -> list[Fit]:
        return [fit for fit in candidates if self.reproduces(fit)]

    def _pairs(self, forms: list[Form]) -> Iterator[Fit]:
        """Of two faults, one alone mostly comes nearer to the output than the reference does."""
        forms = [form for form in forms if form.variant.combines and not form.cause.native]
        if self._probes:  # an edit needs the whole output
            forms = [form for form in forms if not form.variant.edits]
        self.reproduces(Fit(()))
        unchanged = self._distances.get(frozenset())
        distances = {form.key: self._distances.get(frozenset([form.key])) for form in forms}
        by_distance = {distances[form.key]: form for form in reversed(forms) if not form.variant.fitted}
        known = [distance for distance in by_distance if distance not in (None, unchanged) and distance]
        by_count, by_size = sorted(known), sorted(known, key=lambda distance: distance[1])
        nearest, near = ({*by_count[:number], *by_size[:number]} for number in (_NEAREST, _NEAR))
        for distance in sorted(near):
            first = by_distance[distance]
            for second in forms:
                worth_trying = distance in nearest or distances[second.key] in known
                if worth_trying and compatible((first, second)) and self.reproduces(Fit((first, second))):
                    # Forms that agree on what was computed so far stood for each other until now.
                    alike = [form for form in forms if distances[form.key] == distance]
                    yield from (Fit((form, second)) for form in alike if compatible((form, second)))

    @cached_property
    def _probes(self) -> list[Shape]:
        if not self.comparable or self.actual.size <= _WHOLE:
            return []
        return [index_of(int(self.wrong.argmax()), self.actual.shape)]

    @np.errstate(all="ignore")
    def output_of(self, fit: Fit) -> Array | None:
        """None if the variant makes the call invalid."""
        variant = fit.variant
        try:
            if variant.only_edits and self.expected is not None:
                return variant.edited(self.expected, self.actual)
            return variant.output(self.call, self.actual)
        except (AclRefError, ValueError):
            return None

    def reproduces(self, fit: Fit) -> bool:
        if fit.keys not in self._reproduced:
            self._reproduced[fit.keys] = self._passes_probes(fit) and self._gives_the_output(fit)
        return self._reproduced[fit.keys]

    def _gives_the_output(self, fit: Fit) -> bool:
        output = self.output_of(fit)
        if output is None or output.shape != self.actual.shape:
            return False
        wrong = differing(self.actual, output, self.tolerance)
        if self.comparable:  # a float variant's wider tolerance must not pass the very values that were wrong
            wrong |= self.wrong & (output == self.expected)
        if not self._probes:
            self._distances[fit.keys] = _distance(self.actual, output, wrong)
        elif wrong.any() and not fit.variant.edits:
            self._probes.append(index_of(int(wrong.argmax()), wrong.shape))  # likely to rule out its relatives too
        return not wrong.any()

    @np.errstate(all="ignore")
    def _passes_probes(self, fit: Fit) -> bool:
        variant = fit.variant
        if not self._probes or variant.edits:
            return True
        try:
            job = variant.plan(self.call).work
            if not isinstance(job, Job):
                return True
            return job.shape == self.actual.shape and all(self._passes(fit, variant, job, at) for at in self._probes)
        except (AclRefError, ValueError):
            return False

    def _passes(self, fit: Fit, variant: Variant, job: Job, probe: Shape) -> bool:
        block = blocks.containing(job.grid_index(probe), blocks.extents(job.block or job.grid, _PROBE), job.grid)
        theirs = job.on_grid(self.actual)[block]
        tolerance = job.on_grid(self.tolerance)[block] if isinstance(self.tolerance, np.ndarray) else self.tolerance
        output = variant.computed(partial(run_block, job, block), theirs)
        wrong = differing(theirs, output, tolerance)
        self._distances.setdefault(fit.keys, _distance(theirs, output, wrong))
        return not wrong.any()


@np.errstate(all="ignore")
def _distance(actual: Array, output: Array, wrong: Array) -> tuple[float, float]:
    """How many elements are wrong, and by how much in all."""
    size = float(np.abs(actual[wrong].astype(np.float64) - output[wrong]).sum())
    return int(np.count_nonzero(wrong)), math.inf if math.isnan(size) else size
