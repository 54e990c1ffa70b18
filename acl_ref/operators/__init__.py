"""The operators. Each file here is one: its signature, checks, plan and exact value, as its `OPERATOR`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common.definition import Operator

OPERATORS = tuple(module.name for module in iter_modules(__path__) if not module.ispkg)


@cache
def operator_named(name: str) -> "Operator":
    operator: Operator = import_module(f".{name}", __name__).OPERATOR
    return operator
