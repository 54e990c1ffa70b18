"""Explanations of an output, and the order among those that explain it equally well."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from ..errors import AclRefError
from ..steps import Function
from .calls import Call
from .mistakes.structure import other_target
from .variants import Cause, Variant

Key = tuple[str, str]  # a cause's name and one of its forms, which mean the same in every call of an operator


class Form(NamedTuple):
    cause: Cause
    key: Key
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

    @property
    def causes(self) -> tuple[Cause, ...]:
        return tuple(form.cause for form in self.forms)

    @property
    def name(self) -> str:
        return " + ".join(cause.name for cause in self.causes)

    @property
    def keys(self) -> frozenset[Key]:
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

    def without(self, name: str) -> "Fit":
        return Fit(tuple(form for form in self.forms if form.cause.name != name))

    def rank(self) -> tuple[bool, bool, int, bool, int, int, str]:
        """Lowest for the most specific: it allows this output alone, says how it comes about, and assumes least.

        The data cannot order fits that are level in all that, so the one that more runtimes have goes first.
        """
        variants = [form.variant for form in self.forms]
        runtimes = len({runtime for variant in variants for runtime in variant.seen_in})
        changes = sum(variant.changes for variant in variants)
        return self.loose, other_target.name in self.names, len(variants), self.native, -runtimes, changes, self.name


def best_of_each(fits: Iterable[Fit]) -> list[Fit]:
    """In order of rank, and with one fit for each set of causes."""
    found: dict[frozenset[str], Fit] = {}
    for fit in sorted(fits, key=Fit.rank):
        found.setdefault(fit.names, fit)
    return list(found.values())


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
