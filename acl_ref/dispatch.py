"""The one dispatcher: (target, operator, source type, destination type) -> entry -> kernel.

uint8 and int8 share their kernels; an entry binds the saturating narrow that tells them apart.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NoReturn

from .caching import remembered
from .errors import BadTypeError, bad_type
from .formats import DataType
from .hooks import hookable
from .kernel import Bounds, Kernel
from .targets import TARGETS, checked_target, target_named
from .targets.target import Entry

EntryKey = tuple[str, DataType, DataType]  # mode, source, destination


@cache
def _table(target: str, operator: str) -> Mapping[EntryKey, Entry]:
    return {(entry.mode, entry.source, entry.out): entry for entry in target_named(target).entries(operator)}


def entries(target: str, operator: str) -> list[Entry]:
    return list(_table(target, operator).values())


def entry(
    target: object, operator: str, source: DataType, out: DataType, names: tuple[str, str], mode: str = ""
) -> Entry:
    """`names` are the arguments that the two types came from, for the error if there is no such entry."""
    target = checked_target(target)
    return _table(target, operator).get((mode, source, out)) or _refuse(target, operator, (mode, source, out), names)


def _targets_with(operator: str, fits: Callable[[EntryKey], bool]) -> list[str]:
    return [target for target in TARGETS if any(map(fits, _table(target, operator)))]


def _refuse(target: str, operator: str, key: EntryKey, names: tuple[str, str]) -> NoReturn:
    mode, source, out = key
    what = f"{operator} {mode}".strip()
    pairs = [pair[1:] for pair in _table(target, operator) if pair[0] == mode]
    others = _targets_with(operator, lambda other: other == key)
    if not others and not pairs:  # then those that have it for any type
        others = _targets_with(operator, lambda other: other[0] == mode)
    if others or not pairs:
        types = f" from {source} to {out}" if source != out else f" of {source}"
        allowed = f"one of {', '.join(others)}" if others else "a target that has it, and none does"
        raise BadTypeError(f"target is {target!r}, but must be {allowed} for {what}{types if pairs else ''}")
    if destinations := [destination for given, destination in pairs if given == source]:
        raise bad_type(names[1], out, f"one of {', '.join(destinations)} for {what} from {source}")
    sources = dict.fromkeys(given for given, _ in pairs)
    raise bad_type(f"the data type of {names[0]}", source, f"one of {', '.join(sources)} for {what}")


@hookable
def build(entry: Entry, parameters: object) -> Kernel:
    return entry.build(parameters)


@remembered(256)
def kernel(entry: Entry, parameters: object, bounds: Bounds = None) -> Kernel:
    """The entry's kernel for a call's parameters, followed by a clamp to `bounds`."""
    built = build(entry, parameters)
    return built if bounds is None else built.clamped(*bounds)
