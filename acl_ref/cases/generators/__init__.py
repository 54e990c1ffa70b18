"""The generators of edge cases. Each operator has a file here, which defines `CASES`."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from ...call import Call
from ..draw import Draw

Arguments = dict[str, Any]


class Cases(NamedTuple):
    arguments: Callable[[Draw], Arguments]  # of one call
    pins: tuple[str, ...] = ("source_quant",)  # what it can pin beside its arguments, its types and its shape
    ranks: range = range(1, 7)  # of the first input
    meant_constant: Callable[[Call], bool] = lambda call: False  # whether a constant output is the point of a case


@cache
def cases_of(operator: str) -> Cases:
    cases: Cases = import_module(f".{operator}", __name__).CASES
    return cases
