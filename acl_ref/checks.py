"""Checks of plain arguments: names, numbers and arrays."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .errors import bad_type, bad_value

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Dtype: TypeAlias = np.dtype[Any]
Scalar: TypeAlias = np.number[Any]
Value: TypeAlias = Array | Scalar | int | float  # an operand: one number, or one for each element
Name = TypeVar("Name", bound=str)

INT32, INT64, UINT32 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.uint32)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
FLOAT32_MIN_NORMAL, FLOAT32_MAX = 2.0**-126, float(np.finfo(np.float32).max)
MAX_ELEMENTS = 2**31 - 1


def choice(name: str, value: object, options: Collection[Name]) -> Name:
    """The one of `options` that the argument `name` names, in any letter case."""
    if isinstance(value, str):
        for option in options:
            if value == option or value.lower() == option.lower():
                return option
    error = bad_value if isinstance(value, str) else bad_type
    raise error(name, value, "one of " + ", ".join(options))


def flag(name: str, value: object) -> bool:
    """The argument `name` as a bool. 0 and 1 are accepted too."""
    if isinstance(value, int | np.bool_ | np.integer) and value in (0, 1):
        return bool(value)
    raise bad_type(name, value, "True or False")


def integer(name: str, value: object, low: int = INT32_MIN, high: int = INT32_MAX, reason: str = "") -> int:
    """The argument `name` as an int from `low` to `high`. `reason` is added to the error."""
    if type(value) is int and low <= value <= high:
        return value
    if type(value) is not int:
        if not (isinstance(value, np.generic | np.ndarray) and value.ndim == 0 and value.dtype.kind in "iu"):
            raise bad_type(name, value, f"an integer from {low} to {high}{reason}")
        value = int(value)
    if not low <= value <= high:
        raise bad_value(name, value, (f"an integer from {low} to {high}" if low < high else str(low)) + reason)
    return int(value)


def real(name: str, value: object, low: float = -FLOAT32_MAX, high: float = FLOAT32_MAX) -> np.float32:
    """The argument `name`, which must be from `low` to `high`, rounded to float32 as the runtimes store it."""
    if type(value) is float and low <= value <= high:
        return np.float32(value)
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    allowed = f"a finite number from {low:.3g} to {high:.3g}"
    if not isinstance(value, int | float) or isinstance(value, bool):
        raise bad_type(name, value, allowed)
    if not low <= value <= high:
        raise bad_value(name, value, allowed)
    return np.float32(value)


def numbers(name: str, value: object) -> Array:
    """`value` as an array of integers or floats, not copied if it already is one."""
    if type(value) is not np.ndarray:
        if hasattr(value, "quant"):
            raise bad_type(name, value, "a plain array here; a QTensor's .data holds its stored integers")
        try:
            value = np.asarray(value)
        except (ValueError, TypeError):
            raise bad_value(name, value, "a rectangular array of numbers") from None
    array: Array = value
    if array.dtype.kind not in "iuf":
        raise bad_type(name, array, "an array of integers or floats of at most 64 bits")
    if array.size > MAX_ELEMENTS:
        raise bad_value(f"{name}.shape", array.shape, f"at most {MAX_ELEMENTS:,} elements")
    return array


def integers(name: str, value: object, dtype: Dtype) -> Array:
    """`value` as an array whose every element fits `dtype`. It is not converted: kernels do that block by block."""
    array = numbers(name, value)
    if array.dtype == dtype:
        return array
    if array.size == 0:
        return array.astype(dtype)
    if array.dtype.kind == "f":
        raise bad_type(name, array, f"integers that fit {dtype}; floats never pass as integers")
    if not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise bad_value(f"an element of {name}", extreme, f"from {limits.min} to {limits.max} ({dtype})")
    return array


def path(name: str, value: object) -> Path:
    """The argument `name` as a path. It must be a text or a path object."""
    if not isinstance(value, str | PathLike):
        raise bad_type(name, value, "the path of a file")
    return Path(value)
