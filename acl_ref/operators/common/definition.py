"""What an operator's file defines.

Its main function validates the arguments and returns a Plan. A decorator from here makes that the public function,
which runs the plan, and tells a type checker what it returns.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from ...checks import Array
from ...engine.job import Operands
from ...formats import QTensor, Tensor, TensorLike
from ...geometry import Shape
from ...plan import AnyPlan
from .exact import Number
from .float_sum import FloatSum
from .reuse import results_of
from .terms import Terms

P = ParamSpec("P")
R = TypeVar("R")
Arguments: TypeAlias = Mapping[str, Any]  # of one call, by name


@dataclass(frozen=True, eq=False)
class Operator:
    function: Callable[..., object]  # the public one
    tensors: tuple[str, ...]  # the arguments that are tensors, or lists of them
    exact: Callable[[AnyPlan, Shape], Number]  # an output element without any rounding, wrapping or saturation
    tensor_lists: tuple[str, ...] = ()
    choices: Mapping[str, Collection[str]] = field(default_factory=dict)  # its own arguments that are names
    terms: Callable[[AnyPlan, Shape], Terms] | None = None  # the inputs of an element, if they are many
    float_sum: Callable[[AnyPlan, Arguments], FloatSum | None] | None = None  # None where floats are bit-exact
    # For a trace: lines that say what the kernel's loaded operands are, if they are not just the inputs.
    describe: Callable[[AnyPlan, Shape, Operands], list[str]] | None = None
    resolved: Callable[[AnyPlan], dict[str, object]] | None = None  # for a case file, beyond what any plan says

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def signature(self) -> inspect.Signature:
        """With the annotations, which the public function leaves out."""
        return inspect.signature(inspect.unwrap(self.function))

    @np.errstate(all="ignore")
    def plan(self, arguments: Arguments) -> AnyPlan:
        plan: AnyPlan = inspect.unwrap(self.function)(**arguments)
        return plan


def _public(planner: Callable[P, AnyPlan], collect: Callable[..., object], returns: object) -> Callable[P, object]:
    @wraps(planner)
    @np.errstate(all="ignore")
    def run(*args: P.args, **kwargs: P.kwargs) -> object:
        return collect(*results_of(planner, args, kwargs))

    # Written out, the annotations would fill a screen of help(). The docstring says what each argument takes.
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(planner).parameters.values()]
    vars(run)["__signature__"] = inspect.Signature(parameters, return_annotation=returns)
    return run


def _the_only(output: Tensor) -> Tensor:
    return output


def returns_array(planner: Callable[P, AnyPlan]) -> Callable[P, Array]:
    return cast(Callable[P, Array], _public(planner, _the_only, np.ndarray))


def returns_qtensor(planner: Callable[P, AnyPlan]) -> Callable[P, QTensor]:
    return cast(Callable[P, QTensor], _public(planner, _the_only, QTensor))


def returns_tensor(planner: Callable[P, AnyPlan]) -> Callable[P, Tensor]:
    """For an operator that has overloads of its own."""
    return cast(Callable[P, Tensor], _public(planner, _the_only, QTensor | np.ndarray))


def returns_several(result_type: Callable[..., R]) -> Callable[[Callable[P, AnyPlan]], Callable[P, R]]:
    """`result_type` takes the outputs in their order."""
    return lambda planner: cast(Callable[P, R], _public(planner, result_type, result_type))


class LikeX(Protocol[P]):
    @overload
    def __call__(self, x: QTensor, *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


class LikeA(Protocol[P]):
    @overload
    def __call__(self, a: QTensor, *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, a: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


def returns_like_x(planner: Callable[Concatenate[TensorLike, P], AnyPlan]) -> LikeX[P]:
    """A QTensor for a QTensor, and an array for floats."""
    return cast(LikeX[P], returns_tensor(planner))


def returns_like_a(planner: Callable[Concatenate[TensorLike, P], AnyPlan]) -> LikeA[P]:
    return cast(LikeA[P], returns_tensor(planner))
