"""The lane types, and the kinds of operand that an instruction can have.

An instruction annotates each parameter with one of the kinds below. The kind says both how an argument is checked and
how the instruction's docstring describes it.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from .. import checks
from ..checks import Array, Dtype
from ..errors import bad_type, bad_value

LaneTypes: TypeAlias = tuple[Dtype, ...]


def lane_types(kinds: str, *widths: int) -> LaneTypes:
    """The types of these widths in bits, for each of NumPy's letters in `kinds`: i signed, u unsigned, f float."""
    return tuple(np.dtype(f"{kind}{width // 8}") for kind in kinds for width in widths)


INTEGERS = lane_types("iu", 8, 16, 32, 64)
SIGNED = lane_types("i", 8, 16, 32, 64)
UP_TO_32_BITS = lane_types("iu", 8, 16, 32)
FROM_16_BITS = lane_types("iu", 16, 32, 64)
FLOATS = lane_types("f", 16, 32, 64)


def bits(dtype: Dtype) -> int:
    """The width of a lane."""
    return 8 * dtype.itemsize


def resized(dtype: Dtype, factor: float, kind: str = "") -> Dtype:
    """The type that is `factor` times as wide as `dtype`, and of the same kind unless `kind` is "i", "u" or "f"."""
    return np.dtype(f"{kind or dtype.kind}{int(dtype.itemsize * factor)}")


def listed(types: Sequence[Dtype]) -> str:
    """The types' names as a phrase: "int8, int16 or int32"."""
    *others, last = map(str, types)
    return f"{', '.join(others)} or {last}" if others else last


def has_type(value: object) -> bool:
    """Whether `value` has a lane type of its own. Python's numbers and lists do not."""
    return isinstance(value, np.ndarray | np.generic)


def as_lanes(name: str, value: object, dtype: Dtype) -> Array:
    """`value` as lanes of `dtype`. A NumPy value must have that type already, and Python numbers must fit it."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype != dtype:
            raise bad_type(f"{name}.dtype", value.dtype.name, f"{dtype}; an instruction never converts its operands")
        return np.asarray(value)
    if dtype.kind == "f":
        return checks.numbers(name, value).astype(dtype)
    limits = np.iinfo(dtype)
    numbers = np.array(value, object)  # NumPy would make floats of a list with both small and very large integers
    checked = [checks.integer(name, number, limits.min, limits.max, f" ({dtype})") for number in numbers.flat]
    return np.array(checked, dtype).reshape(numbers.shape)


def result_type(dtype: object, allowed: LaneTypes, v: Array) -> Dtype:
    """The type that the argument `dtype` names, which must be among `allowed`. None names the first of them."""
    if dtype is None:
        return allowed[0]
    return named_type(dtype, allowed, f" for {v.dtype} lanes")


def named_type(dtype: Any, allowed: LaneTypes, reason: str = "") -> Dtype:
    """The one of `allowed` that `dtype` names, in any of NumPy's spellings."""
    try:
        named: Dtype = np.dtype(dtype)
    except (TypeError, ValueError):
        raise bad_type("dtype", dtype, listed(allowed) + reason) from None
    if named not in allowed:
        raise bad_type("dtype", named.name, listed(allowed) + reason)
    return named


class Operand(NamedTuple):
    """A kind of operand."""

    description: str
    check: Callable[[str, Any, Dtype], Any]  # (name, argument, the instruction's lane type) -> the checked argument


def _lanes_of(description: str, factor: int, kind: str = "") -> Operand:
    """Lanes whose type is the instruction's lane type, resized."""
    return Operand(description, lambda name, value, dtype: as_lanes(name, value, resized(dtype, factor, kind)))


def _constant_shift(description: str, low: int, high: Callable[[int], int]) -> Operand:
    """A shift count that is part of the instruction. `high` gives its largest value from the lanes' width."""

    def check(name: str, value: object, dtype: Dtype) -> int:
        return checks.integer(name, value, low, high(bits(dtype)), f" for {dtype} lanes")

    return Operand(description, check)


def _signed_counts(name: str, value: object, dtype: Dtype) -> Array:
    """Shift counts from a register, of which Neon reads only the low byte of each lane."""
    if isinstance(value, np.ndarray) and value.ndim:
        return as_lanes(name, value, resized(dtype, 1, "i")).astype(np.int8)
    return as_lanes(name, np.asarray(value).item() if has_type(value) else value, np.dtype(np.int8))


def check_shapes(operands: dict[str, Array]) -> None:
    """Raise unless the operands have equally many lanes. One number stands for that number in every lane."""
    shape: tuple[int, ...] = ()
    for name, lanes in operands.items():
        try:
            shape = np.broadcast_shapes(shape, lanes.shape)
        except ValueError:
            raise bad_value(f"{name}.shape", lanes.shape, f"{shape} like the operands before it") from None


LANES = _lanes_of("Lanes of the lane type.", 1)
Lanes: TypeAlias = Annotated[Any, LANES]
WideLanes: TypeAlias = Annotated[Any, _lanes_of("Lanes twice as wide as the lane type.", 2)]
Lanes32: TypeAlias = Annotated[Any, _lanes_of("32-bit lanes, signed if the lane type is.", 4)]
Mask: TypeAlias = Annotated[Any, _lanes_of("Unsigned lanes as wide as the lane type.", 1, "u")]
RightShift: TypeAlias = Annotated[Any, _constant_shift("From 1 to the lanes' width in bits.", 1, lambda n: n)]
NarrowingShift: TypeAlias = Annotated[Any, _constant_shift("From 1 to half the lanes' width.", 1, lambda n: n // 2)]
WideningShift: TypeAlias = Annotated[Any, _constant_shift("From 0 to the lanes' width in bits.", 0, lambda n: n)]
ShiftCounts: TypeAlias = Annotated[
    Any,
    Operand(
        "One count from -128 to 127, or signed lanes as wide as the lane type, of which only the low byte is read.",
        _signed_counts,
    ),
]
# Which types are allowed differs for each instruction, so the instruction checks this itself, with `result_type`.
ResultType: TypeAlias = Annotated[Any, Operand("The result's type, such as `np.int8`.", lambda _, value, __: value)]
