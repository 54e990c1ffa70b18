"""The decorator that defines an instruction: it adds the checks, the documentation and the tracing."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, cast, get_type_hints

import numpy as np

from ..checks import Array, Dtype
from ..errors import bad_type
from ..hooks import SATURATED, F, Function, instruction
from .operands import LANES, LaneTypes, Operand, check_shapes, has_type, listed

LANE_TYPES: dict[str, LaneTypes] = {}  # that each instruction takes, by its name


def intrinsic(
    types: LaneTypes, ideal: Function | None = None, out_of_range: str = SATURATED, gather: Function | None = None
) -> Callable[[F], F]:
    """A decorator for an instruction that exists for lanes of `types`. The function gets checked arguments.

    The other arguments are those of `hooks.Meaning`. Without `ideal` the instruction only moves bits, and traces leave
    it out. With `gather`, the operands need not have equally many lanes, and the function checks their shapes itself.
    """

    def define(function: F) -> F:
        signature, hints = inspect.signature(function), get_type_hints(function, include_extras=True)
        kinds: dict[str, Operand] = {name: hints[name].__metadata__[0] for name in signature.parameters}
        traced = instruction(ideal, out_of_range, gather)(function) if ideal else function
        LANE_TYPES[function.__name__] = types

        @wraps(function)
        @np.errstate(all="ignore")  # an overflow or a NaN is a result like any other
        def checked(*args: object, **kwargs: object) -> Array:
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            lanes = {name: value for name, value in given.arguments.items() if kinds[name] is LANES}
            dtype = _lane_type(function.__name__, lanes, types)
            operands = {name: kinds[name].check(name, value, dtype) for name, value in given.arguments.items()}
            if ideal and not gather:
                check_shapes({name: value for name, value in operands.items() if isinstance(value, np.ndarray)})
            return np.asarray(traced(*operands.values()))

        checked.__doc__ = _documentation(function, types, kinds)
        return cast(F, checked)

    return define


def _lane_type(instruction_name: str, lanes: dict[str, Any], allowed: LaneTypes) -> Dtype:
    """The type of the first operand that has one. In C, the suffix of the intrinsic's name gives this type."""
    for name, value in lanes.items():
        if has_type(value):
            if value.dtype not in allowed:
                raise bad_type(f"{name}.dtype", str(value.dtype), f"{listed(allowed)} for {instruction_name}")
            return cast(Dtype, value.dtype)
    name, value = next(iter(lanes.items()))
    raise bad_type(name, value, f"a NumPy array, whose dtype is the lane type, such as np.{allowed[0]}([1, 2])")


def _documentation(function: Function, types: LaneTypes, kinds: dict[str, Operand]) -> str:
    """The function's own docstring, followed by its lane types, its parameters, its result and its errors."""
    arguments = "\n".join(f"    {name}: {kind.description}" for name, kind in kinds.items())
    return f"""{inspect.getdoc(function)}

The lane type is {listed(types)}.
Lanes are a NumPy array. Beside one, a Python number stands for that number in every lane.

Args:
{arguments}

Returns:
    A new array of lanes, of the lane type unless the text above says otherwise.

Raises:
    BadTypeError: Neon has no such instruction for these types.
    BadValueError: A number is out of range, or the operands' numbers of lanes do not go together.
"""


def exact(lanes: Array) -> Any:
    """Integer lanes as Python integers, in which no sum, product or shift can overflow."""
    return lanes.astype(object)


def saturate(integers: Any, dtype: Dtype) -> Array:
    """Python integers as lanes of `dtype`. One that does not fit becomes the type's lowest or highest value."""
    limits = np.iinfo(dtype)
    return np.array(np.clip(np.array(integers, object), limits.min, limits.max), dtype)


def wrap(integers: Any, dtype: Dtype) -> Array:
    """Python integers as lanes of `dtype`. One that does not fit keeps only its low bits."""
    return np.array(integers % 2**64, np.uint64).astype(dtype)
