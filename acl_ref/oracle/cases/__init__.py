"""A file for each operator, with its edge cases and its own mistakes, as its `CASES`."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from ..calls import Call
from ..draw import Draw
from ..variants import Cause

Arguments = dict[str, Any]


class Cases(NamedTuple):
    arguments: Callable[[Draw], Arguments]  # of one call
    pins: tuple[str, ...] = ("source_quant",)  # what it can pin beside its arguments, its types and its shape
    ranks: range = range(1, 7)  # of the first input
    mistakes: Sequence[Cause] = ()  # one with the name of a general cause adds its forms to that
    meant_constant: Callable[[Call], bool] = lambda call: False  # whether a constant output is the point of a case


@cache
def cases_of(operator: str) -> Cases:
    cases: Cases = import_module(f".{operator}", __name__).CASES
    return cases
