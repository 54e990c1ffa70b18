"""The one dispatcher: (target, operator, source type, destination type) -> row -> kernel.

uint8 and int8 share their kernels; a row binds the saturating narrow that tells them apart.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NoReturn

from .errors import BadTypeError, bad_type
from .formats import DataType
from .kernel import Bounds, Kernel
from .steps import remembered, step
from .targets import TARGETS, checked_target, target_named
from .targets.target import Row

RowKey = tuple[str, DataType, DataType]  # form, source, destination


@cache
def _table(target: str, operator: str) -> Mapping[RowKey, Row]:
    """A later row replaces an earlier one, so a target can list another's and then its own."""
    return {(row.form, row.source, row.out): row for row in target_named(target).rows(operator)}


def rows(target: str, operator: str) -> list[Row]:
    return list(_table(target, operator).values())


def row(target: object, operator: str, source: DataType, out: DataType, names: tuple[str, str], form: str = "") -> Row:
    """`names` are the arguments that the two types came from, for the error if there is no such row."""
    target = checked_target(target)
    return _table(target, operator).get((form, source, out)) or _refuse(target, operator, (form, source, out), names)


def _targets_with(operator: str, fits: Callable[[RowKey], bool]) -> list[str]:
    return [target for target in TARGETS if any(map(fits, _table(target, operator)))]


def _refuse(target: str, operator: str, key: RowKey, names: tuple[str, str]) -> NoReturn:
    form, source, out = key
    what = f"{operator} {form}".strip()
    pairs = [pair[1:] for pair in _table(target, operator) if pair[0] == form]
    others = _targets_with(operator, lambda other: other == key)
    if not others and not pairs:  # then those that have it for any type
        others = _targets_with(operator, lambda other: other[0] == form)
    if others or not pairs:
        types = f" from {source} to {out}" if source != out else f" of {source}"
        allowed = f"one of {', '.join(others)}" if others else "a target that has it, and none does"
        raise BadTypeError(f"target is {target!r}, but must be {allowed} for {what}{types if pairs else ''}")
    if destinations := [destination for given, destination in pairs if given == source]:
        raise bad_type(names[1], out, f"one of {', '.join(destinations)} for {what} from {source}")
    sources = dict.fromkeys(given for given, _ in pairs)
    raise bad_type(f"the data type of {names[0]}", source, f"one of {', '.join(sources)} for {what}")


@step
def build(row: Row, parameters: object) -> Kernel:
    return row.build(parameters)


@remembered(256)
def kernel(row: Row, parameters: object, bounds: Bounds = None) -> Kernel:
    """The row's kernel for a call's parameters, followed by a clamp to `bounds`."""
    built = build(row, parameters)
    return built if bounds is None else built.clamped(*bounds)
