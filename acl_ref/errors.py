"""The errors that bad input raises. Each names the argument, its value and what is allowed."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class AclRefError(Exception):
    """Base of every error that bad input causes."""


class BadValueError(AclRefError, ValueError):
    """An argument of the right type with a value that is not allowed."""


class BadTypeError(AclRefError, TypeError):
    """An argument of the wrong type or data type."""


class BadIndexError(BadValueError, IndexError):
    """An index outside an output."""


class BadKeyError(BadValueError, KeyError):
    """A name that an operator has no argument of."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


class BadFileError(AclRefError, ValueError):
    """A file that cannot be read as what it should be."""


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 100


def message(name: str, value: object, allowed: str) -> str:
    """The sentence of every argument error: "NAME is VALUE, but must be ALLOWED". A long value is shortened."""
    if isinstance(value, np.ndarray | np.generic) and value.size > 6:
        shown = f"a {value.dtype} array of shape {value.shape}"
    elif isinstance(value, np.generic):
        shown = str(value)
    elif isinstance(value, np.ndarray):
        shown = f"{value.tolist()} ({value.dtype})"
    else:
        shown = _short.repr(value)
    return f"{name} is {shown}, but must be {allowed}"


def bad_value(name: str, value: object, allowed: str) -> BadValueError:
    """The error for an argument whose value is not allowed. The caller raises it."""
    return BadValueError(message(name, value, allowed))


def bad_type(name: str, value: object, allowed: str) -> BadTypeError:
    """The error for an argument of the wrong type. The caller raises it."""
    return BadTypeError(message(name, value, allowed))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence gives an error that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'{error.name} is missing; install the "{extra}" extra, with pip install ".[{extra}]" in a clone'
        raise ModuleNotFoundError(hint, name=error.name) from None
