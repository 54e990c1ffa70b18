"""Named steps of a kernel, which a caller can watch or replace.

This is how a trace is recorded from the real kernel, and how a mistake is modelled by swapping one step of it. With no
hook set, a step costs one context-variable lookup per call on a whole block.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, TypeAlias, TypeVar, cast

Function: TypeAlias = Callable[..., Any]
Hook: TypeAlias = Callable[[str, Function, tuple[Any, ...]], Any]  # (name, implementation, arguments) -> result
F = TypeVar("F", bound=Function)

_hook: ContextVar[Hook | None] = ContextVar("hook", default=None)
current_hook = _hook.get


def step(function: F, name: str = "") -> F:
    """Make `function` a step. Steps take positional arguments only."""
    name = name or function.__name__

    @wraps(function)
    def run(*arguments: Any) -> Any:
        hook = current_hook()
        return function(*arguments) if hook is None else hook(name, function, arguments)

    return cast(F, run)


def implementation(of_step: F) -> F:
    """The function behind a step, which no hook sees."""
    return cast(F, cast(Any, of_step).__wrapped__)


def alias(name: str, of_step: F) -> F:
    """The same arithmetic under another name. Swapping one swaps both."""
    return step(implementation(of_step), name)


@contextmanager
def hooked(hook: Hook) -> Iterator[None]:
    """Send every step in this context through `hook`. Other threads are not affected."""
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


def swapping(replacements: Mapping[Function, Function]) -> Hook:
    """A hook that runs each replacement in the place of its step."""
    table = {implementation(original): replacement for original, replacement in replacements.items()}
    return lambda _name, function, arguments: table.get(function, function)(*arguments)


def remembered(function: F) -> F:
    """Cache set-up work by its arguments, except under a hook, which may change what the steps inside return."""
    cached = lru_cache(maxsize=256)(function)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        return cached(*arguments) if current_hook() is None else function(*arguments)

    return cast(F, run)
