"""What a target is: rows that build kernels, and the defects of its runtime."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..formats import DataType
from ..kernel import Kernel
from .case_rules import CaseRules
from .model_rules import ModelRules

if TYPE_CHECKING:
    from ..oracle.variants import Cause

KernelBuilder: TypeAlias = Callable[..., Kernel]  # from the parameters that the operator's file defines
Keywords: TypeAlias = dict[str, object]


class Verified(NamedTuple):
    """What a row's results were compared with."""

    against: str  # as the support table says it
    judge: str | None  # the target whose runtime the recordings and the live test ask; None if none can run the row


class Row(NamedTuple):
    """An operator's kernel for one pair of types. `build` may refuse parameters that its runtime does not take."""

    source: DataType
    out: DataType
    build: KernelBuilder
    verified: Verified
    form: str = ""  # for an operator that has several: a stage, or an activation's function


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    runtime: str  # what it stands for, in a few words
    rows: Callable[[str], Iterable[Row]]  # of an operator; none if the target lacks it
    defects: Callable[[], Iterable["Cause"]] = tuple
    # From an operator's arguments as a model's file gives them, to those that the runtime acts on.
    as_in_model: Callable[[str, Keywords], Keywords] = lambda operator, arguments: arguments
    exact_division: bool = True  # False where a device may divide inexactly, and fuse a multiply with an add
    case_rules: CaseRules = field(default_factory=CaseRules)
    model_rules: ModelRules = field(default_factory=ModelRules)


def rows_by_file(
    package: str, otherwise: Callable[[str], Iterable[Row]] = lambda _: ()
) -> Callable[[str], Iterable[Row]]:
    """An operator's rows come from `rows()` in the package's file of its name or, without such a file, `otherwise`."""

    def rows(operator: str) -> Iterable[Row]:
        module = f"{package}.{operator}"
        return import_module(module).rows() if find_spec(module) else otherwise(operator)

    return rows


def defects_by_file(package: str) -> Callable[[], Iterator["Cause"]]:
    """Those that each file of the package's folder `defects` lists in its `DEFECTS`."""

    def defects() -> Iterator["Cause"]:
        folder = import_module(f"{package}.defects")
        for module in pkgutil.iter_modules(folder.__path__):
            yield from getattr(import_module(f"{folder.__name__}.{module.name}"), "DEFECTS", ())

    return defects
