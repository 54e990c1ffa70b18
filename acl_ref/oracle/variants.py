"""Other arithmetic for a call: the real kernel with a step swapped, or the real operator with other arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from ..formats import QTensor
from ..plan import AnyPlan
from ..steps import Function, hooked, implementation, swapping
from .calls import Call

Edit = Callable[[Array, Array], Array]  # (output so far, the back end's output) -> output


@dataclass(frozen=True, eq=False)
class Variant:
    swaps: Mapping[Function, Function] = field(default_factory=dict)
    rewrite: Callable[[Call], Call] | None = None
    # For faults that leave elements unwritten, undefined or free within a range. Those are taken from the back end's.
    edits: tuple[Edit, ...] = ()
    combines: bool = True  # False if `rewrite` runs operators itself, which is too slow to try in every pair

    def plan(self, call: Call) -> AnyPlan:
        """To be run under the same swaps."""
        call = self.rewrite(call) if self.rewrite else call
        with hooked(swapping(self.swaps)):
            return call.plan()

    def output(self, call: Call, actual: Array | None = None) -> Array:
        """What a back end with this arithmetic gives. Without `actual`, unwritten elements are 0."""
        plan = self.plan(call)
        with hooked(swapping(self.swaps)):
            output = plan.run()[0]
        for edit in self.edits:
            output = edit(output, np.zeros_like(output) if actual is None else actual)
        return output

    def __and__(self, other: "Variant") -> "Variant":
        first, second = self.rewrite, other.rewrite
        rewrite = (lambda call: second(first(call))) if first and second else first or second
        return Variant({**self.swaps, **other.swaps}, rewrite, self.edits + other.edits)

    @cached_property
    def swapped(self) -> set[Function]:
        return set(map(implementation, self.swaps))


Finder = Callable[[Call], list[Variant]]


@dataclass(frozen=True, eq=False)
class Cause:
    """A named reason for a mismatch. `variants` gives the forms it takes for a call: none where it cannot occur."""

    name: str
    what: str
    fix: str
    variants: Finder = lambda call: []


class Catalogue:
    def __init__(self) -> None:
        self.causes: list[Cause] = []

    def add(self, name: str, what: str, fix: str) -> Callable[[Finder], Cause]:
        """A decorator that makes a cause of the function that gives its variants."""
        return self.extend(Cause(name, what, fix))

    def extend(self, cause: Cause) -> Callable[[Finder], Cause]:
        """The same, for an operator's own forms of a general cause."""

        def register(variants: Finder) -> Cause:
            self.causes.append(replace(cause, variants=variants))
            return self.causes[-1]

        return register


def swap(step: Function, replacement: Function) -> list[Variant]:
    return [Variant({step: replacement})]


def changing(**arguments: object) -> Variant:
    return Variant(rewrite=lambda call: call.replace(**arguments))


def is_quantized(call: Call) -> bool:
    return isinstance(call.source, QTensor)
