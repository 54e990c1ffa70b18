"""Other arithmetic for a call: the real kernel with a step swapped, or the real operator with other arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .. import lanes
from ..blocks import Block
from ..checks import Array
from ..formats import QTensor
from ..steps import Function, hooked, implementation, swapping
from .calls import Call

Edit = Callable[[Array, Array], Array]  # (output so far, the back end's output) -> output


@dataclass(frozen=True, eq=False)
class Variant:
    swaps: Mapping[Function, Function] = field(default_factory=dict)
    rewrite: Callable[[Call], Call] | None = None
    # For faults that leave elements unwritten or undefined. Those are taken from the back end's output.
    edits: tuple[Edit, ...] = ()
    combines: bool = True  # False if `rewrite` runs operators itself, which is too slow to try in every pair

    def output(self, call: Call, actual: Array | None = None) -> Array:
        """What a back end with this arithmetic gives. Without `actual`, unwritten elements are 0."""
        call = self.rewrite(call) if self.rewrite else call
        with hooked(swapping(self.swaps)):
            output = call.output()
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


@dataclass(frozen=True, eq=False)
class Cause:
    """A named reason for a mismatch. `variants` gives the forms it takes for a call: none where it cannot occur."""

    name: str
    what: str
    fix: str
    variants: Callable[[Call], list[Variant]]


Finder = Callable[[Call], list[Variant]]


class Catalogue:
    def __init__(self) -> None:
        self.causes: list[Cause] = []

    def add(self, name: str, what: str, fix: str) -> Callable[[Finder], Finder]:
        """A decorator for the function that gives a cause's variants."""

        def register(variants: Finder) -> Finder:
            self.causes.append(Cause(name, what, fix, variants))
            return variants

        return register


def swap(step: Function, replacement: Function) -> list[Variant]:
    return [Variant({step: replacement})]


def changing(**arguments: object) -> Variant:
    return Variant(rewrite=lambda call: call.replace(**arguments))


def is_quantized(call: Call) -> bool:
    return isinstance(call.source, QTensor)


class _Stop(Exception):
    """Ends an operator once its job is known."""


def job_of(call: Call, swaps: Mapping[Function, Function]) -> lanes.Job:
    """The job that the operator hands to the lane loop, not yet run."""

    def stop(job: lanes.Job) -> None:
        job.checked_size()
        raise _Stop(job)

    try:
        with hooked(swapping({**swaps, lanes.run: stop})):
            call.run()
    except _Stop as stopped:
        job: lanes.Job = stopped.args[0]
    return job


@np.errstate(all="ignore")
def block_of(job: lanes.Job, block: Block) -> Array:
    """Just one block of a job's output."""
    out = np.empty([piece.stop - piece.start for piece in block], job.dtype)
    lanes.fill(job, block, out)
    return out
