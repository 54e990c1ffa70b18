"""The generators of edge cases. Each operator has a file here, which defines `CASES`."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from ...call import Call
from ..draw import Draw

Arguments = dict[str, Any]


class Cases(NamedTuple):
    """How one operator's edge cases are generated."""

    arguments: Callable[[Draw], Arguments]  # draws the arguments of one call
    pins: tuple[str, ...] = ("source_quant",)  # what can be pinned besides its arguments, types and shape
    ranks: range = range(1, 7)  # the numbers of dimensions that the first input may have
    meant_constant: Callable[[Call], bool] = lambda call: False  # whether a constant output is the point of a case


@cache
def cases_of(operator: str) -> Cases:
    """The generator of an operator's edge cases. Its file is imported on first use."""
    cases: Cases = import_module(f".{operator}", __name__).CASES
    return cases
