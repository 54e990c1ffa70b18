"""Declaring what a runtime gets wrong, with a model of it by which a diagnosis recognises the runtime's output.

docs/defects.md has a minimal case for each defect, under the same name.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...call import Call
from ..variants import Cause, Variant

DefectModel = Callable[[Call], Variant | list[Variant] | None]  # gives None for a call that the defect leaves alone


class Defects(NamedTuple):
    """All the defects of one target's runtime."""

    runtime: str  # as a report names it
    causes: Sequence[Cause]


def defect(name: str, operators: str, what: str, fix: str) -> Callable[[DefectModel], Cause]:
    """A decorator that declares a defect. The decorated function is its model: it gives the variants for a call.

    `operators` names the operators that have the defect, with spaces between them. `what` and `fix` are the report's
    sentences. `what` does not name the runtime, so that any runtime that has the defect can list this same value.
    """

    def with_model(model: DefectModel) -> Cause:
        def variants(call: Call) -> list[Variant]:
            found = model(call) if call.operator in operators.split() else None
            return [found] if isinstance(found, Variant) else found or []

        return Cause(name, what, fix, variants)

    return with_model


def another_model_of(known: Cause, operators: str) -> Callable[[DefectModel], Cause]:
    """Like `defect`, for a known defect that gives other outputs in other operators or on another runtime."""
    return defect(known.name, operators, known.what, known.fix)
