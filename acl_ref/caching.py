"""Keeping the results of set-up work, such as building a kernel, between calls."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, cast

import numpy as np

from .hooks import F, HookArguments, current_hook

_COMPARED_BY_VALUE = frozenset({str, bytes, type(None)})  # equal values of these types cannot be told apart


class Changeable(Exception):
    """A value cannot be the key of a cache, since it could change after it is stored."""


def exact_key(value: object) -> Hashable:
    """A key that is equal for two values only if no computation can tell them apart.

    Python's own equality is too loose for a cache: it has -0.0 == 0.0, True == 1 and 1 == 1.0 == np.float32(1). So the
    key holds each value's type, and the bits of each float. Raises `Changeable` for a value such as a list.
    """
    kind: Any = type(value)
    if kind in _COMPARED_BY_VALUE or kind is int:
        return value
    if isinstance(value, tuple):
        return kind, *map(exact_key, value)
    if isinstance(value, np.generic):
        return kind, value.tobytes()
    if isinstance(value, float):
        return kind, value.hex()
    if isinstance(value, np.ndarray) and isinstance(value.base, bytes):  # nothing can write to those bytes
        return value.dtype, value.shape, value.tobytes()
    if not isinstance(value, Hashable):
        raise Changeable
    return kind, value


class _ExactArguments:
    """A call's arguments, which compare by their `exact_key`."""

    __slots__ = ("key", "values")

    def __init__(self, values: HookArguments) -> None:
        self.values, self.key = values, exact_key(values)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ExactArguments) and self.key == other.key


def remembered(count: int) -> Callable[[F], F]:
    """A decorator that keeps a function's last `count` results, each under the `exact_key` of its arguments.

    Nothing is kept or reused while a hook is set, since a hook may change what the functions inside return. Nor is a
    result kept if an argument could change later.
    """

    def remember(function: F) -> F:
        cached = lru_cache(count)(lambda arguments: function(*arguments.values))

        @wraps(function)
        def run(*arguments: object) -> object:
            if current_hook() is not None:
                return function(*arguments)
            try:
                exact_arguments = _ExactArguments(arguments)
            except Changeable:
                return function(*arguments)
            return cached(exact_arguments)

        return cast(F, run)

    return remember
