"""Named steps of a kernel, which a caller can watch or replace.

This is how a trace is recorded from the real kernel, and how a mistake is modelled by swapping one step of it. With no
hook set, a step costs one context-variable lookup per call on a whole block.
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

WRAPPED, SATURATED, CLAMPED, ROUNDED = "wrapped", "saturated", "clamped", "rounded"

_hook: ContextVar[Hook | None] = ContextVar("hook", default=None)
current_hook = _hook.get


class Meaning(NamedTuple):
    """What an instruction would give in unlimited precision, so that a trace can mark where it gave something else."""

    ideal: Function  # of one element's operands, as Fractions
    out_of_range: str  # what becomes of a result that its type cannot hold

    @property
    def operands(self) -> int:
        """How many of the instruction's arguments are values. The rest are types."""
        return self.ideal.__code__.co_argcount


MEANINGS: dict[Function, Meaning] = {}  # by implementation
_ROLES: dict[Function, Function] = {}  # from a step's implementation to that of the step that it stands for


def hookable(function: F, name: str = "") -> F:
    """Make `function` a step. Steps take positional arguments only."""
    name = name or function.__name__

    @wraps(function)
    def run(*arguments: object) -> object:
        hook = current_hook()
        return function(*arguments) if hook is None else hook(name, function, arguments)

    return cast(F, run)


def instruction(ideal: Function, out_of_range: str = SATURATED) -> Callable[[F], F]:
    """Make a function a step that traces show, with its meaning in real numbers."""

    def define(function: F) -> F:
        MEANINGS[function] = Meaning(ideal, out_of_range)
        return hookable(function)

    return define


def standing_for(other: Function) -> Callable[[F], F]:
    """Make a function a step that does the job of `other` with other instructions. Swapping `other` swaps it too."""

    def define(function: F) -> F:
        _ROLES[function] = role_of(implementation(other))
        return hookable(function)

    return define


def role_of(function: Function) -> Function:
    """The implementation of the step that this one stands for, or else this one itself."""
    return _ROLES.get(function, function)


def implementation(of_step: F) -> F:
    """The function behind a step, which no hook sees."""
    return cast(F, vars(of_step)["__wrapped__"])


def alias(name: str, of_step: F, meaning: str) -> F:
    """The same arithmetic under another name. Swapping one swaps both."""
    renamed = hookable(implementation(of_step), name)
    renamed.__name__, renamed.__doc__ = name, meaning
    return renamed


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

    def hook(_name: str, function: Function, arguments: HookArguments) -> object:
        return (table.get(function) or table.get(role_of(function), function))(*arguments)

    return hook
