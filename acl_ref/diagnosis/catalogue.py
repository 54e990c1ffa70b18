"""Every cause that a call can have: the general mistakes, its operator's own, and its target's defects."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from ..errors import bad_type, bad_value
from ..operators import OPERATORS
from ..targets import TARGETS
from .defects import listed_defects
from .mistakes import MISTAKES
from .mistakes.by_operator import MISTAKES_BY_OPERATOR
from .variants import Cause


def _joined(first: Cause, second: Cause) -> Cause:
    """One cause that has the variants of both."""
    return replace(first, variants=lambda call: [*first.variants(call), *second.variants(call)])


def _one_for_each_name(causes: Iterable[Cause]) -> list[Cause]:
    """Join the causes that share a name: an operator may add variants of its own to a general cause."""
    by_name: dict[str, Cause] = {}
    for cause in causes:
        by_name[cause.name] = _joined(by_name[cause.name], cause) if cause.name in by_name else cause
    return list(by_name.values())


@cache
def defects_of(target: str) -> list[Cause]:
    """The listed defects of the target's real runtime, as causes."""
    return _one_for_each_name(replace(defect, native=True) for defect in listed_defects(target))


@cache
def _declared_for(operator: str) -> list[Cause]:
    """The general mistakes and the operator's own, with the causes that are never named."""
    return _one_for_each_name([*MISTAKES, *MISTAKES_BY_OPERATOR.get(operator, ())])


@cache
def mistakes_of(operator: str) -> list[Cause]:
    """The causes that any back end may have in this operator."""
    return [cause for cause in _declared_for(operator) if cause.is_named]


def unnamed_cause(operator: str, name: str) -> Cause:
    """The cause that has all the operator's variants of `NEAR_MISS`, or of `ONLY_HALVES`."""
    return next(cause for cause in _declared_for(operator) if cause.name == name)


def cause_names() -> list[str]:
    """The name of every cause, of every operator and target."""
    lists = [*map(mistakes_of, OPERATORS), *map(defects_of, TARGETS)]
    return list(dict.fromkeys(cause.name for causes in lists for cause in causes))


def checked_accept(accept: object) -> frozenset[str]:
    """Validate `accept`, which is a list of causes' names or a text with commas between them. Returns the set."""
    given = list(accept) if isinstance(accept, Iterable) and not isinstance(accept, str) else [accept]
    if not all(isinstance(text, str) for text in given):
        raise bad_type("accept", accept, "a list of the names of causes")
    names = [name.strip().lower() for text in given for name in str(text).split(",")]
    for name in names:
        if name not in cause_names():
            mistakes = dict.fromkeys(cause.name for operator in OPERATORS for cause in mistakes_of(operator))
            raise bad_value("a cause in accept", name, f"the full name of a listed defect, or {', '.join(mistakes)}")
    return frozenset(names)
