"""Hookable functions: the parts of a kernel that a caller can watch or replace.

A *hook* is called in the place of every hookable function. A trace sets a hook that runs the function and records it.
A diagnosis sets one that replaces the function with a mistaken version. With no hook set, being hookable costs one
look-up of a context variable for each call, and a call handles a whole block of elements.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

Function: TypeAlias = Callable[..., Any]
HookArguments: TypeAlias = tuple[Any, ...]
Hook: TypeAlias = Callable[[str, Function, HookArguments], object]  # (name, implementation, arguments) -> result
F = TypeVar("F", bound=Function)

# The ways in which an instruction's result can differ from the exact one.
WRAPPED, SATURATED, CLAMPED, ROUNDED = "wrapped", "saturated", "clamped", "rounded"

_hook: ContextVar[Hook | None] = ContextVar("hook", default=None)
current_hook = _hook.get


class Meaning(NamedTuple):
    """What an instruction would give in unlimited precision, so that a trace can mark where it gave something else."""

    # Takes one lane's operands as Fractions, and returns that lane's exact result. If it has the keyword-only parameter
    # `width`, it is also given the result's width in bits.
    ideal: Function
    out_of_range: str  # what becomes of a result that its type cannot hold: WRAPPED, SATURATED or CLAMPED
    # For an instruction that combines several lanes into one. It takes the instruction's arguments, and returns the
    # operands of `ideal`, each as an array with one value for each lane of the result.
    gather: Function | None = None

    def operands(self, arguments: HookArguments) -> HookArguments:
        """What `ideal` is applied to, lane by lane. An argument that only names the result's type is left out."""
        return tuple(self.gather(*arguments)) if self.gather else arguments[: self.ideal.__code__.co_argcount]


MEANINGS: dict[Function, Meaning] = {}  # of every instruction, by its implementation
_ROLES: dict[Function, Function] = {}  # from an implementation to the one whose job it does; see `standing_for`


def hookable(function: F, name: str = "") -> F:
    """Wrap `function` so that the current hook, if there is one, is called in its place.

    The result takes positional arguments only. The hook is told `name`, by default the function's own.
    """
    name = name or function.__name__

    @wraps(function)
    def run(*arguments: object) -> object:
        hook = current_hook()
        return function(*arguments) if hook is None else hook(name, function, arguments)

    return cast(F, run)


def instruction(ideal: Function, out_of_range: str = SATURATED, gather: Function | None = None) -> Callable[[F], F]:
    """A decorator that makes a function hookable and has traces show it. The arguments are those of `Meaning`."""

    def define(function: F) -> F:
        MEANINGS[function] = Meaning(ideal, out_of_range, gather)
        return hookable(function)

    return define


def standing_for(other: Function) -> Callable[[F], F]:
    """A decorator for a function that does the job of the hookable function `other` with different instructions.

    The function becomes hookable, and a hook from `swapping` that replaces `other` replaces it too. So a mistake is
    written once, and applies to the vector loop, to the leftover loop and to every target.
    """

    def define(function: F) -> F:
        _ROLES[function] = role_of(implementation(other))
        return hookable(function)

    return define


def role_of(function: Function) -> Function:
    """The implementation whose job `function` does, as `standing_for` declared, or else `function` itself."""
    return _ROLES.get(function, function)


def implementation(hookable_function: F) -> F:
    """The plain function inside a hookable one. Calling it bypasses any hook, so no trace shows the call."""
    return cast(F, vars(hookable_function)["__wrapped__"])


def alias(name: str, original: F, docstring: str) -> F:
    """The hookable function `original` under another name, which traces show. Replacing either replaces both."""
    renamed = hookable(implementation(original), name)
    renamed.__name__, renamed.__doc__ = name, docstring
    return renamed


@contextmanager
def hooked(hook: Hook) -> Iterator[None]:
    """Within this context, call `hook` in the place of every hookable function. Other threads are not affected."""
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


def swapping(replacements: Mapping[Function, Function]) -> Hook:
    """A hook that runs `replacements[f]` in the place of each hookable function f there, and all others unchanged."""
    table = {implementation(original): replacement for original, replacement in replacements.items()}

    def hook(_name: str, function: Function, arguments: HookArguments) -> object:
        return (table.get(function) or table.get(role_of(function), function))(*arguments)

    return hook
