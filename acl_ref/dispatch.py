"""The one dispatcher: (target, operator, source type, destination type) -> entry -> kernel.

An *entry* is a target's way to build the kernel of one operator for one pair of types. uint8 and int8 mostly share a
kernel, and their entries differ only in the saturating narrow that they give it.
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
    """A target's entries for an operator, by their mode and types."""
    return {(entry.mode, entry.source, entry.out): entry for entry in target_named(target).entries(operator)}


def entries(target: str, operator: str) -> list[Entry]:
    """All of a target's entries for an operator. The list is empty if the target lacks the operator."""
    return list(_table(target, operator).values())


def entry(
    target: object, operator: str, source: DataType, out: DataType, names: tuple[str, str], mode: str = ""
) -> Entry:
    """Find the target's entry for an operator, in this mode and from the type `source` to the type `out`.

    If there is none, raises a BadTypeError. It calls the arguments that the two types came from by their `names`.
    """
    target = checked_target(target)
    return _table(target, operator).get((mode, source, out)) or _refuse(target, operator, (mode, source, out), names)


def _targets_with(operator: str, fits: Callable[[EntryKey], bool]) -> list[str]:
    """The targets that have an entry for the operator whose key `fits`."""
    return [target for target in TARGETS if any(map(fits, _table(target, operator)))]


def _refuse(target: str, operator: str, key: EntryKey, names: tuple[str, str]) -> NoReturn:
    """Raise the error for a missing entry. It names the targets that have one, or else the types that do."""
    mode, source, out = key
    what = f"{operator} {mode}".strip()
    pairs = [pair[1:] for pair in _table(target, operator) if pair[0] == mode]
    others = _targets_with(operator, lambda other: other == key)
    if not others and not pairs:  # name the targets that have the operator for any type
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
    """Build an entry's kernel. Diagnosis replaces this function to model a back end that has another kernel."""
    return entry.build(parameters)


@remembered(256)
def kernel(entry: Entry, parameters: object, bounds: Bounds = None) -> Kernel:
    """The entry's kernel for a call's parameters, followed by a clamp to `bounds`. Recent kernels are reused."""
    built = build(entry, parameters)
    return built if bounds is None else built.clamped(*bounds)
