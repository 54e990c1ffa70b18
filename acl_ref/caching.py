"""Keeping the results of set-up work, such as building a kernel, between calls."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import cast

import numpy as np

from .hooks import F, HookArguments, current_hook


@dataclass(frozen=True)
class _ByValue:
    arguments: HookArguments = field(compare=False)
    key: Hashable


def _frozen(value: object) -> Hashable:
    """A key for tuples that hold arrays, if those lie in bytes, which nothing can change. Else None."""
    if isinstance(value, tuple):
        keys = tuple(map(_frozen, value))
        return None if None in keys else keys
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes()) if isinstance(value.base, bytes) else None
    return (value,) if isinstance(value, Hashable) else None


def remembered(entries: int) -> Callable[[F], F]:
    """Keep the last few results of set-up work, by its arguments.

    Not under a hook, which may change what the steps inside return, nor for arguments that hold an array that
    could change.
    """

    def remember(function: F) -> F:
        cached = lru_cache(entries)(function)
        cached_by_value = lru_cache(entries)(lambda given: function(*given.arguments))

        @wraps(function)
        def run(*arguments: object) -> object:
            if current_hook() is not None:
                return function(*arguments)
            try:
                hash(arguments)
            except TypeError:
                given = _ByValue(arguments, _frozen(arguments))
                return function(*arguments) if given.key is None else cached_by_value(given)
            return cached(*arguments)

        return cast(F, run)

    return remember
