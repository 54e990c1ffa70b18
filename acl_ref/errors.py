"""The errors that bad input raises. Each names the argument, its value and what is allowed."""

import reprlib

import numpy as np


class AclRefError(Exception):
    """Base of every error that bad input causes."""


class BadValueError(AclRefError, ValueError):
    """An argument of the right kind with a value that is not allowed."""


class BadTypeError(AclRefError, TypeError):
    """An argument of the wrong kind or data type."""


class BadFileError(AclRefError, ValueError):
    """A file that cannot be read as what it should be."""


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 100


def _message(name: str, value: object, allowed: str) -> str:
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
    return BadValueError(_message(name, value, allowed))


def bad_type(name: str, value: object, allowed: str) -> BadTypeError:
    return BadTypeError(_message(name, value, allowed))
