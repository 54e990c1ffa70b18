"""Pins that leave a choice: a set, a range, or a tuple with sets or ranges in it. Each case takes one of its values."""

from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

from ..errors import bad_value
from .draw import Integers

_LARGEST_RANGE = 2**32


class OneOf(NamedTuple):
    """A pin that is a set or a range."""

    values: Sequence[object]

    def __repr__(self) -> str:
        return repr(self.values) if isinstance(self.values, range) else "{" + ", ".join(map(repr, self.values)) + "}"


class EachOf(NamedTuple):
    """A pin such as the shape `(1, range(1, 9), 8, {3, 16})`, whose items are chosen one by one."""

    items: tuple[object, ...]

    def __repr__(self) -> str:
        return repr(self.items)


def is_choice(pin: object) -> bool:
    """Whether a parsed pin leaves a choice, as opposed to being one value."""
    return isinstance(pin, OneOf | EachOf)


def parsed(name: str, pin: object) -> object:
    """A pin as the user wrote it, with each set and range as a OneOf, and each tuple that has one as an EachOf."""
    if isinstance(pin, range):
        if not pin or pin[_LARGEST_RANGE:]:
            raise bad_value(name, pin, "a range of 1 to 2**32 values")
        return OneOf(pin)
    if isinstance(pin, Set):
        if not pin:
            raise bad_value(name, pin, "a value, or a set of at least one")
        members = sorted(pin, key=repr)  # a set's own order differs between runs
        return OneOf(tuple(parsed(name, member) for member in members))
    if isinstance(pin, tuple | list) and not is_choice(pin):
        items = tuple(parsed(name, item) for item in pin)
        return EachOf(items) if any(map(is_choice, items)) else pin
    return pin


def chosen_value(pin: object, integer: Integers) -> object:
    """One value of a parsed pin, drawn with `integer`."""
    if isinstance(pin, OneOf):
        return chosen_value(pin.values[integer(0, len(pin.values) - 1)], integer)
    if isinstance(pin, EachOf):
        return tuple(chosen_value(item, integer) for item in pin.items)
    return pin


def values_to_check(pin: object) -> Iterator[object]:
    """The values that show whether a parsed pin is valid: each member of a set, and both ends of a range."""
    if isinstance(pin, OneOf):
        members = (pin.values[0], pin.values[-1]) if isinstance(pin.values, range) else pin.values
        for member in members:
            yield from values_to_check(member)
    elif isinstance(pin, EachOf):
        yield chosen_value(pin, min)
        yield chosen_value(pin, max)
    else:
        yield pin


def can_be(pin: object, value: object, spelled: Callable[[object], object] = lambda value: value) -> bool:
    """Whether `value` is among those of a parsed pin. `spelled` puts a pinned value in the spelling that calls have."""
    if isinstance(pin, EachOf):
        return isinstance(value, tuple) and len(value) == len(pin.items) and all(map(can_be, pin.items, value))
    if not isinstance(pin, OneOf):
        return repr(spelled(pin)) == repr(value)
    if not isinstance(pin.values, range):
        return any(can_be(member, value, spelled) for member in pin.values)
    number = value[0] if isinstance(value, tuple) and value else value  # 3 may stand for the shape (3,)
    return isinstance(number, int) and number in pin.values and can_be(number, value, spelled)
