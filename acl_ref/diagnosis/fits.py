"""Explanations of an output, and the order among those that explain it equally well."""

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

FormKey = tuple[str, str]  # a cause's name and one of its forms, which mean the same in every call of an operator


class Form(NamedTuple):
    cause: Cause
    key: FormKey
    variant: Variant


def forms_of(cause: Cause, call: Call, steps: set[Function] | None) -> list[Form]:
    """Those that can change a call which runs `steps`; None for a call that the reference refuses."""
    if steps is not None and not cause.occurs_with(steps):
        return []
    try:
        variants = cause.variants(call)
    except AclRefError:
        return []
    unnamed = [variant for variant in variants if not variant.form]
    forms = [Form(cause, (cause.name, variant.form or str(unnamed.index(variant))), variant) for variant in variants]
    return [form for form in forms if steps is None or form.variant.acts_on(steps)]


class Fit(NamedTuple):
    """One cause, or several at once, each in one of its forms."""

    forms: tuple[Form, ...]
    unproven: frozenset[str] = frozenset()  # of a pair, a cause that is needed for too few elements to be sure of

    @property
    def causes(self) -> tuple[Cause, ...]:
        return tuple(form.cause for form in self.forms)

    @property
    def name(self) -> str:
        return " + ".join(f"perhaps {c.name}" if c.name in self.unproven else c.name for c in self.causes)

    @property
    def keys(self) -> frozenset[FormKey]:
        return frozenset(form.key for form in self.forms)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(cause.name for cause in self.causes)

    @property
    def variant(self) -> Variant:
        return reduce(Variant.__and__, (form.variant for form in self.forms)) if self.forms else Variant()

    @property
    def native(self) -> bool:
        return all(cause.native for cause in self.causes)

    @property
    def loose(self) -> bool:
        """Whether it allows other outputs too."""
        return any(form.variant.fitted or form.variant.extremes for form in self.forms)

    @property
    def specific(self) -> bool:
        """Whether it gives this output alone, and says how."""
        return not self.loose and other_target.name not in self.names

    def weighed(self, evidence: Callable[[str], float]) -> "Fit":
        """With the best supported cause first, and those without enough bits of evidence marked."""
        bits = {cause.name: evidence(cause.name) for cause in self.causes}
        forms = sorted(self.forms, key=lambda form: (-bits[form.cause.name], form.cause.name))
        weak = (cause.name for cause in self.causes if not cause.native and bits[cause.name] < BITS_FOR_A_CAUSE)
        return Fit(tuple(forms), frozenset(weak))

    @property
    def proven(self) -> bool:
        """Of a weighed fit. A native cause vouches for no other."""
        return not self.unproven or any(not c.native and c.name not in self.unproven for c in self.causes)

    def unmarked(self) -> "Fit":
        return Fit(self.forms)

    def without(self, name: str) -> "Fit":
        return Fit(tuple(form for form in self.forms if form.cause.name != name))

    def rank(self) -> tuple[bool, bool, int, int, bool, int, int, str]:
        """Lowest for the most specific: it allows this output alone, says how it comes about, and assumes least.

        The data cannot order fits that are level in all that, so the one that more runtimes have goes first.
        """
        variants = [form.variant for form in self.forms]
        runtimes = len({runtime for variant in variants for runtime in variant.seen_in})
        changes = sum(variant.changes for variant in variants)
        specificity = self.loose, not self.specific, len(variants), len(self.unproven)
        return *specificity, self.native, -runtimes, changes, self.name


def one_of_each(fits: Iterable[Fit]) -> list[Fit]:
    """The first fit for each set of causes."""
    found: dict[frozenset[str], Fit] = {}
    for fit in fits:
        found.setdefault(fit.names, fit)
    return list(found.values())


def worth_stating(fits: list[Fit]) -> list[Fit]:
    """Without `other-target` if there is a cause that says more. A report names the equal targets anyway."""
    return [fit for fit in fits if fit.names != {other_target.name}] or fits


def causes_in(fits: Iterable[Fit]) -> list[str]:
    return list(dict.fromkeys(c.name for fit in fits for c in fit.causes if c.name not in fit.unproven))


def suspects_in(fits: list[Fit], weak_fits: list[Fit]) -> list[str]:
    doubted = [c.name for fit in (*weak_fits, *fits) for c in fit.causes if c.name in fit.unproven]
    return [name for name in dict.fromkeys(doubted) if name not in causes_in(fits)]


def compatible(forms: Iterable[Form]) -> bool:
    return not any(
        a.cause.name == b.cause.name or a.variant.swapped & b.variant.swapped for a, b in combinations(forms, 2)
    )


def combined(forms: list[Form], size: int) -> Iterator[Fit]:
    return (Fit(group) for group in combinations(forms, size) if compatible(group))


def cause_lines(fit: Fit) -> list[str]:
    lines = [f"  {fit.name}"]
    for cause, _, variant in fit.forms:
        runtimes = f" Seen in {', '.join(variant.seen_in)}." if variant.seen_in else ""
        lines += [f"    {cause.what}", *[f"    Here: {variant.form}.{runtimes}"] * bool(variant.form)]
        lines.append(f"    Fix: {cause.fix}")
    return lines
