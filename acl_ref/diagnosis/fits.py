"""Explanations of an output, and the order among those that explain it equally well.

A *fit* is one cause, or several at once, each in one of its variants. It "fits" an output that it reproduces exactly.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from ..call import Call
from ..errors import AclRefError
from ..hooks import Function
from .evidence import BITS_FOR_A_CAUSE
from .mistakes.structure import other_target
from .variants import Cause, Variant

VariantKey = tuple[str, str]  # a cause's name and a variant's label, which mean the same in every call of an operator


class CauseVariant(NamedTuple):
    """A cause in one of its variants."""

    cause: Cause
    key: VariantKey
    variant: Variant


def variants_of(cause: Cause, call: Call, functions_run: set[Function] | None) -> list[CauseVariant]:
    """List the cause's variants that can change the call's output.

    `functions_run` are the hookable functions that the reference ran, or None if the reference refuses the call.
    """
    if functions_run is not None and not cause.occurs_with(functions_run):
        return []
    try:
        variants = cause.variants(call)
    except AclRefError:
        return []
    unlabelled = [variant for variant in variants if not variant.label]
    return [
        CauseVariant(cause, (cause.name, variant.label or str(unlabelled.index(variant))), variant)
        for variant in variants
        if functions_run is None or variant.can_change(functions_run)
    ]


class Rank(NamedTuple):
    """The sort key of a fit, lowest for the best. The data cannot order fits, since each gives the same output."""

    blames_the_back_end: bool  # what a correct device may do goes first
    allows_other_outputs: bool
    says_nothing_of_how: bool  # it only says that another target gives the output
    causes: int
    unproven_causes: int
    fewer_runtimes: int  # minus the number of real runtimes that are known to compute this way
    is_native: bool
    changes: int
    name: str

    @property
    def kind(self) -> tuple[bool, bool, bool]:
        """The first three fields, which say what sort of explanation the fit is."""
        return self.blames_the_back_end, self.allows_other_outputs, self.says_nothing_of_how


class Fit(NamedTuple):
    """One cause, or several at once, each in one of its variants. With no parts it is the reference itself."""

    parts: tuple[CauseVariant, ...]
    unproven: frozenset[str] = frozenset()  # the names of the causes that have too little evidence

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The cause of each part."""
        return tuple(part.cause for part in self.parts)

    @property
    def name(self) -> str:
        """The causes' names as a report shows them, such as "bias-dropped + perhaps truncation"."""
        return " + ".join(f"perhaps {c.name}" if c.name in self.unproven else c.name for c in self.causes)

    @property
    def keys(self) -> frozenset[VariantKey]:
        """The cause's name and the variant's label of each part, which identify the fit in any call of the operator."""
        return frozenset(part.key for part in self.parts)

    @property
    def names(self) -> frozenset[str]:
        """The names of the parts' causes."""
        return frozenset(cause.name for cause in self.causes)

    @property
    def variant(self) -> Variant:
        """The arithmetic of all the parts together."""
        # A variant that turns the call into another operator's is never one that `combines`, and it must act last.
        variants = sorted((part.variant for part in self.parts), key=lambda variant: not variant.combines)
        return reduce(Variant.__and__, variants) if variants else Variant()

    @property
    def native(self) -> bool:
        """Whether the target's own runtime has every one of the causes."""
        return all(cause.native for cause in self.causes)

    @property
    def harmless(self) -> bool:
        """Whether the output is the target's own runtime's, on a device that uses a freedom which OpenCL gives it."""
        return self.native and any(cause.harmless for cause in self.causes)

    @property
    def loose(self) -> bool:
        """Whether the fit allows more than one output for a call."""
        return any(part.variant.fitted or part.variant.extremes for part in self.parts)

    @property
    def specific(self) -> bool:
        """Whether the fit allows only one output and says how it comes about, which `other-target` does not."""
        return not self.loose and other_target.name not in self.names

    def with_evidence(self, bits_for: Callable[[str], float]) -> "Fit":
        """A copy with the best supported cause first, and with those that have too few bits marked as unproven."""
        bits = {cause.name: bits_for(cause.name) for cause in self.causes}
        parts = sorted(self.parts, key=lambda part: (-bits[part.cause.name], part.cause.name))
        mistakes = [cause for cause in self.causes if not cause.native]
        # There are far more pairs than single causes, so one of them fits by chance more easily.
        weak = (c.name for c in mistakes if bits[c.name] < BITS_FOR_A_CAUSE * len(mistakes))
        return Fit(tuple(parts), frozenset(weak))

    @property
    def proven(self) -> bool:
        """True if every cause has evidence, or one that is not the runtime's own has enough. See `with_evidence`."""
        return not self.unproven or any(not c.native and c.name not in self.unproven for c in self.causes)

    def unmarked(self) -> "Fit":
        """A copy in which no cause is marked as unproven."""
        return Fit(self.parts)

    def without(self, name: str) -> "Fit":
        """The fit of the other causes."""
        return Fit(tuple(part for part in self.parts if part.cause.name != name))

    def controls(self, part: CauseVariant) -> Iterator["Fit"]:
        """List the fits that would show that one part's cause has not acted, if they gave the same output.

        The first lacks that part. Each of the others has one of the part's `controls` in its place.
        """
        others = self.without(part.cause.name)
        yield others
        for number, control in enumerate(part.variant.controls):
            key = part.cause.name, f"control {number} of {part.key[1]}"
            yield Fit((*others.parts, CauseVariant(part.cause, key, control)))

    def rank(self) -> Rank:
        """The sort key, which puts a harmless fit first and then the most specific."""
        variants = [part.variant for part in self.parts]
        return Rank(
            blames_the_back_end=not self.harmless,
            allows_other_outputs=self.loose,
            says_nothing_of_how=not self.specific,
            causes=len(variants),
            unproven_causes=len(self.unproven),
            is_native=self.native,
            fewer_runtimes=-len({runtime for variant in variants for runtime in variant.seen_in}),
            changes=sum(variant.changes for variant in variants),
            name=self.name,
        )


def one_of_each(fits: Iterable[Fit]) -> list[Fit]:
    """Keep the first fit for each set of causes, and drop those that differ from it only in their variants."""
    found: dict[frozenset[str], Fit] = {}
    for fit in fits:
        found.setdefault(fit.names, fit)
    return list(found.values())


def worth_stating(fits: list[Fit]) -> list[Fit]:
    """Drop `other-target` if another fit says more. A report names the equal targets anyway."""
    return [fit for fit in fits if fit.names != {other_target.name}] or fits


def causes_in(fits: Iterable[Fit]) -> list[str]:
    """The names of the fits' proven causes, in order and without repeats."""
    return list(dict.fromkeys(c.name for fit in fits for c in fit.causes if c.name not in fit.unproven))


def suspects_in(fits: list[Fit], weak_fits: list[Fit]) -> list[str]:
    """The names of the causes that are unproven wherever they occur in these fits."""
    doubted = [c.name for fit in (*weak_fits, *fits) for c in fit.causes if c.name in fit.unproven]
    return [name for name in dict.fromkeys(doubted) if name not in causes_in(fits)]


def compatible(parts: Iterable[CauseVariant]) -> bool:
    """Whether these can act at once: no two have the same cause, or replace the same hookable function."""
    return not any(
        a.cause.name == b.cause.name or a.variant.swapped & b.variant.swapped for a, b in combinations(parts, 2)
    )


def combined(parts: list[CauseVariant], size: int) -> Iterator[Fit]:
    """Every fit that has `size` of these parts."""
    return (Fit(group) for group in combinations(parts, size) if compatible(group))
