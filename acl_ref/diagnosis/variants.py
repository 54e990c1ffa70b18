"""Causes and their variants.

A *cause* is a named reason for a mismatch, such as `truncation`. A *variant* is one precise way in which a back end
could have it, as arithmetic that can be run: the real kernel with a hookable function replaced, the real operator with
other arguments, or the right output changed afterwards.
"""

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
Swaps = Mapping[Function, Function]  # from a hookable function to the function that runs in its place
Edit = Callable[[Array, Array], Array]  # takes the output so far and the back end's output, and gives a new output


@dataclass(frozen=True, eq=False)
class Variant:
    """Other arithmetic for a call. Its parts act in order: `rewrite`, `rework` and `swaps`, `extremes`, `edits`."""

    swaps: Swaps = field(default_factory=dict)
    rewrite: Callable[[Call], Call] | None = None  # changes the call's arguments
    edits: tuple[Edit, ...] = ()  # change the finished output; they may copy unwritten elements from the back end's
    combines: bool = True  # False if it is too slow, or too unlikely, to try in every pair of causes
    rework: Callable[[Job], Job] | None = None  # changes the planned job, such as its kernel or its bias
    extremes: tuple[Swaps, ...] = ()  # the variant allows any output between the lowest and highest that these give

    label: str = ""  # names the variant in a report, and identifies it in another call
    seen_in: tuple[str, ...] = ()  # the runtimes that are known to compute this way
    changes: int = 1  # how many things it does differently; of two variants that fit, the one with fewer goes first
    fitted: bool = False  # its edits take values from the back end's output, so those values are no evidence for it
    distinctive: bool = True  # False where many other faults give the same output
    finding: Callable[[Array, Array], str] | None = None  # describes the fitted values, given (expected, actual)
    # The same arithmetic without the feature that the cause is named for. A logical shift also drops the fraction, for
    # example, and its control is a plain shift. If a control gives the output too, then the cause has not acted.
    controls: tuple["Variant", ...] = ()

    def plan(self, call: Call) -> AnyPlan:
        """Plan the call as this variant would. The plan must be run through `computed`."""
        call = self.rewrite(call) if self.rewrite else call
        with hooked(swapping(self.swaps)):
            plan = call.plan()
            return plan._replace(work=self.rework(plan.work)) if self.rework and isinstance(plan.work, Job) else plan

    def computed(self, run: Callable[[], Array], actual: Array | None) -> Array:
        """Call `run`, which computes an output or one block of it, with this variant's swaps in force.

        `actual` is the back end's result for the same elements. Where the variant allows a range of results and
        `actual` lies within it, the result is `actual`'s value.
        """
        with hooked(swapping(self.swaps)):
            output = run()
        if not self.extremes or actual is None or actual.shape != output.shape:
            return output
        low = high = output
        for swaps in self.extremes:
            with hooked(swapping({**swaps, **self.swaps})):
                extreme = run()
            if extreme.shape == output.shape:  # the number of proposals can depend on a last bit
                low, high = np.fmin(low, extreme), np.fmax(high, extreme)
        return np.where((low <= actual) & (actual <= high), actual.astype(output.dtype), output)

    def edited(self, output: Array, actual: Array | None) -> Array:
        """Apply the variant's edits to an output."""
        for edit in self.edits:
            output = edit(output, np.zeros_like(output) if actual is None else actual)
        return output

    def output(self, call: Call, actual: Array | None = None) -> Array:
        """What a back end with this arithmetic gives for the call. Without `actual`, unwritten elements are 0."""
        plan = self.plan(call)
        return self.edited(self.computed(lambda: as_one(plan.run()), actual), actual)

    def __and__(self, other: "Variant") -> "Variant":
        """Both variants at once."""
        return Variant(
            {**self.swaps, **other.swaps},
            _in_turn(self.rewrite, other.rewrite),
            self.edits + other.edits,
            self.combines and other.combines,
            _in_turn(self.rework, other.rework),
            self.extremes + other.extremes,
            changes=self.changes + other.changes,
        )

    def named(self, label: str, *seen_in: str) -> "Variant":
        """A copy with a label for reports, and the runtimes that are known to compute this way."""
        return replace(self, label=label, seen_in=seen_in)

    def unless(self, *controls: "Variant") -> "Variant":
        """A copy that explains an output only if none of these `controls` gives that output too."""
        return replace(self, controls=controls)

    def idle(self) -> "Variant":
        """A copy for a call in which its cause cannot act, so that the cause is never named for this call alone.

        It still reproduces the output, so this call does not contradict other cases that show the cause.
        """
        return self.unless(self)

    @cached_property
    def swapped(self) -> set[Function]:
        """The implementations of the hookable functions that the variant replaces."""
        return set(map(implementation, self.swaps))

    @property
    def only_edits(self) -> bool:
        """Whether the variant's output can be made from the reference's, without running a kernel."""
        return not (self.swaps or self.rewrite or self.rework or self.extremes)

    def can_change(self, functions_run: set[Function]) -> bool:
        """Whether the variant can change the output of a call that runs these hookable functions."""
        return bool(self.rewrite or self.rework or self.edits or self.extremes or self.swapped & functions_run)


def _in_turn(first: Callable[[T], T] | None, second: Callable[[T], T] | None) -> Callable[[T], T] | None:
    """A function that applies `first` and then `second`, either of which may be missing."""
    if first is None or second is None:
        return first or second
    return lambda value: second(first(value))


Finder = Callable[[Call], list[Variant]]  # lists a cause's variants for a call


@dataclass(frozen=True, eq=False)
class Cause:
    """A named reason for a mismatch. `variants` lists the ways that a call can have it: none where it cannot occur."""

    name: str
    what: str  # what the back end does, as a report says it
    fix: str
    variants: Finder = lambda call: []
    # Whether the cause makes sense for a kernel that runs these hookable functions.
    occurs_with: Callable[[set[Function]], bool] = lambda functions_run: True
    # The target's own runtime has it: a listed defect, or a freedom that it takes. Naming it needs no evidence.
    native: bool = False
    intermittent: bool = False  # runtimes have it only in some of their kernels, which they choose by shape and type
    harmless: bool = False  # a correct back end may have it, so a report names it first, and as no bug
    rare: bool = False  # few back ends have it, so one output needs more evidence to name it alone
    is_named: bool = True  # False for NEAR_MISS and ONLY_HALVES


# Two causes are declared like the others, but are never searched for or named. They only say what an output is worth.
# The variants of this one are slips that give what a listed cause gives on some data. `what` describes those of them
# that have no label.
NEAR_MISS = Cause("near miss", "the rounding adds a quarter, and not a half", fix="", is_named=False)
# The variants of this one give an output only if every fraction in it was a half, and was dropped.
ONLY_HALVES = Cause("only halves", what="", fix="", is_named=False)


class Catalogue:
    """The causes that one module declares."""

    def __init__(self) -> None:
        self.causes: list[Cause] = []

    def add(self, name: str, what: str, fix: str, rare: bool = False) -> Callable[[Finder], Cause]:
        """A decorator that declares a new cause. The decorated function lists its variants for a call."""
        return self.extend(Cause(name, what, fix, rare=rare))

    def extend(self, cause: Cause) -> Callable[[Finder], Cause]:
        """A decorator that gives `cause` more variants: those that the decorated function lists."""

        def register(variants: Finder) -> Cause:
            self.causes.append(replace(cause, variants=variants))
            return self.causes[-1]

        return register


def swap(hookable: Function, replacement: Function) -> list[Variant]:
    """A list of one variant, which runs `replacement` in the place of a hookable function."""
    return [Variant({hookable: replacement})]


def changing(**arguments: object) -> Variant:
    """The variant that runs the call with other values for these arguments."""
    return Variant(rewrite=lambda call: call.replace(**arguments))


def with_kernel(change: Callable[[Kernel], Kernel]) -> Variant:
    """The variant that runs the call with the kernel that `change` makes of the real one."""
    return Variant(rework=lambda job: job._replace(kernel=change(job.kernel)))


def is_quantized(call: Call) -> bool:
    """Whether the call's first input is a quantized tensor."""
    return isinstance(call.source, QTensor)


def output_zero_point(call: Call, plan: AnyPlan) -> int:
    """The zero point of the call's output, or the first channel's if each has its own."""
    quant = plan.output.quant
    return int(np.ravel(quant.offset)[0]) if quant else int(call.get("offset") or 0)
