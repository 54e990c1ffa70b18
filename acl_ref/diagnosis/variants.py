"""Other arithmetic for a call: the real kernel with a step swapped, or the real operator with other arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..call import Call
from ..checks import Array
from ..engine.job import Job
from ..formats import QTensor
from ..hooks import Function, hooked, implementation, swapping
from ..kernel import Kernel
from ..plan import AnyPlan
from .several import as_one

T = TypeVar("T")
Swaps = Mapping[Function, Function]
Edit = Callable[[Array, Array], Array]  # (output so far, the back end's output) -> output


@dataclass(frozen=True, eq=False)
class Variant:
    """One form of a cause. Its parts act in this order: `rewrite`, `rework` and `swaps`, `extremes`, `edits`."""

    swaps: Swaps = field(default_factory=dict)
    rewrite: Callable[[Call], Call] | None = None
    edits: tuple[Edit, ...] = ()  # may take unwritten or undefined elements from the back end's output
    combines: bool = True  # False if it is too slow, or too unlikely, to try in every pair
    rework: Callable[[Job], Job] | None = None
    extremes: tuple[Swaps, ...] = ()  # the variant allows any output between those that these give

    form: str = ""  # names the form in a report, and finds it again in another call
    seen_in: tuple[str, ...] = ()  # runtimes that are known to compute so
    changes: int = 1  # how many things it does differently
    fitted: bool = False  # its edits take a parameter from the back end's output, so it gives those values anyway
    telling: bool = True  # False where many other faults give the same output
    finding: Callable[[Array, Array], str] | None = None  # the fitted parameter, from (expected, actual)

    def plan(self, call: Call) -> AnyPlan:
        """To be run under the same swaps."""
        call = self.rewrite(call) if self.rewrite else call
        with hooked(swapping(self.swaps)):
            plan = call.plan()
            return plan._replace(work=self.rework(plan.work)) if self.rework and isinstance(plan.work, Job) else plan

    def computed(self, run: Callable[[], Array], actual: Array | None) -> Array:
        """What `run` gives under the swaps: a plan's output or a block of it, of which `actual` is the back end's."""
        with hooked(swapping(self.swaps)):
            output = run()
        if not self.extremes or actual is None or actual.shape != output.shape:
            return output
        low = high = output
        for swaps in self.extremes:
            with hooked(swapping({**swaps, **self.swaps})):
                extreme = run()
            low, high = np.minimum(low, extreme), np.maximum(high, extreme)
        return np.where((low <= actual) & (actual <= high), actual.astype(output.dtype), output)

    def edited(self, output: Array, actual: Array | None) -> Array:
        for edit in self.edits:
            output = edit(output, np.zeros_like(output) if actual is None else actual)
        return output

    def output(self, call: Call, actual: Array | None = None) -> Array:
        """What a back end with this arithmetic gives. Without `actual`, unwritten elements are 0."""
        plan = self.plan(call)
        return self.edited(self.computed(lambda: as_one(plan.run()), actual), actual)

    def __and__(self, other: "Variant") -> "Variant":
        return Variant(
            {**self.swaps, **other.swaps},
            _in_turn(self.rewrite, other.rewrite),
            self.edits + other.edits,
            self.combines and other.combines,
            _in_turn(self.rework, other.rework),
            self.extremes + other.extremes,
            changes=self.changes + other.changes,
        )

    def named(self, form: str, *seen_in: str) -> "Variant":
        return replace(self, form=form, seen_in=seen_in)

    @cached_property
    def swapped(self) -> set[Function]:
        return set(map(implementation, self.swaps))

    @property
    def only_edits(self) -> bool:
        return not (self.swaps or self.rewrite or self.rework or self.extremes)

    def acts_on(self, steps: set[Function]) -> bool:
        """Whether it can change a call that runs these steps."""
        return bool(self.rewrite or self.rework or self.edits or self.extremes or self.swapped & steps)


def _in_turn(first: Callable[[T], T] | None, second: Callable[[T], T] | None) -> Callable[[T], T] | None:
    if first is None or second is None:
        return first or second
    return lambda value: second(first(value))


Finder = Callable[[Call], list[Variant]]


@dataclass(frozen=True, eq=False)
class Cause:
    """A named reason for a mismatch. `variants` gives the forms it takes for a call: none where it cannot occur."""

    name: str
    what: str
    fix: str
    variants: Finder = lambda call: []
    occurs_with: Callable[[set[Function]], bool] = lambda steps: True  # by the steps that the reference runs
    # The target's own runtime has it: a listed defect, or a freedom that it takes. Naming it needs no evidence.
    native: bool = False
    intermittent: bool = False  # runtimes have it in some of their kernels only, which they choose by shape and type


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


def with_kernel(change: Callable[[Kernel], Kernel]) -> Variant:
    return Variant(rework=lambda job: job._replace(kernel=change(job.kernel)))


def is_quantized(call: Call) -> bool:
    return isinstance(call.source, QTensor)
