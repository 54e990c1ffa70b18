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
    """What the tools need to know about an operator, so that none of them has to know it by name."""

    function: Callable[..., object]  # the public function
    tensors: tuple[str, ...]  # the arguments that are tensors, or lists of them
    exact: Callable[[AnyPlan, Shape], Number]  # gives one output element without rounding, wrapping or saturation
    tensor_lists: tuple[str, ...] = ()  # those of `tensors` that are lists
    choices: Mapping[str, Collection[str]] = field(default_factory=dict)  # the options of arguments that are names
    terms: Callable[[AnyPlan, Shape], Terms] | None = None  # gives the inputs of one element, if it has many
    # Gives what the tolerance of a float result is worked out from, or None where floats are bit-exact.
    float_sum: Callable[[AnyPlan, Arguments], FloatSum | None] | None = None
    # For a trace: lines that say what the kernel's loaded operands are, if they are not just the inputs.
    describe: Callable[[AnyPlan, Shape, Operands], list[str]] | None = None
    # For a case file: values that the operator worked out from its arguments, beyond those that every plan has.
    resolved: Callable[[AnyPlan], dict[str, object]] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def signature(self) -> inspect.Signature:
        """The operator's signature, including the annotations that the public function hides from help()."""
        return inspect.signature(inspect.unwrap(self.function))

    @np.errstate(all="ignore")
    def plan(self, arguments: Arguments) -> AnyPlan:
        """Validate a call with these arguments, and return its plan without running it."""
        plan: AnyPlan = inspect.unwrap(self.function)(**arguments)
        return plan


def _public(planner: Callable[P, AnyPlan], collect: Callable[..., object], returns: object) -> Callable[P, object]:
    """Make the public function that runs a planner's plans. `collect` turns their outputs into its result."""

    @wraps(planner)
    @np.errstate(all="ignore")
    def run(*args: P.args, **kwargs: P.kwargs) -> object:
        return collect(*results_of(planner, args, kwargs))

    # Written out, the annotations would fill a screen of help(). The docstring says what each argument takes.
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(planner).parameters.values()]
    vars(run)["__signature__"] = inspect.Signature(parameters, return_annotation=returns)
    return run


def _the_only(output: Tensor) -> Tensor:
    """The result of an operator that has one output."""
    return output


def returns_array(planner: Callable[P, AnyPlan]) -> Callable[P, Array]:
    """Decorate the main function of an operator that always returns a plain array."""
    return cast(Callable[P, Array], _public(planner, _the_only, np.ndarray))


def returns_qtensor(planner: Callable[P, AnyPlan]) -> Callable[P, QTensor]:
    """Decorate the main function of an operator that always returns a QTensor."""
    return cast(Callable[P, QTensor], _public(planner, _the_only, QTensor))


def returns_tensor(planner: Callable[P, AnyPlan]) -> Callable[P, Tensor]:
    """Decorate the main function of an operator that may return a QTensor or an array."""
    return cast(Callable[P, Tensor], _public(planner, _the_only, QTensor | np.ndarray))


def returns_several(result_type: Callable[..., R]) -> Callable[[Callable[P, AnyPlan]], Callable[P, R]]:
    """A decorator for an operator that returns `result_type(*outputs)`, such as a named tuple."""
    return lambda planner: cast(Callable[P, R], _public(planner, result_type, result_type))


class LikeX(Protocol[P]):
    """The type of a function that returns a QTensor if its argument `x` is one, and otherwise an array."""

    @overload
    def __call__(self, x: QTensor, *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


class LikeA(Protocol[P]):
    """The same as `LikeX`, for a function whose first argument is called `a`."""

    @overload
    def __call__(self, a: QTensor, *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, a: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


def returns_like_x(planner: Callable[Concatenate[TensorLike, P], AnyPlan]) -> LikeX[P]:
    """Decorate the main function of an operator that returns a QTensor if `x` is one, and otherwise an array."""
    return cast(LikeX[P], returns_tensor(planner))


def returns_like_a(planner: Callable[Concatenate[TensorLike, P], AnyPlan]) -> LikeA[P]:
    """Decorate the main function of an operator that returns a QTensor if `a` is one, and otherwise an array."""
    return cast(LikeA[P], returns_tensor(planner))
