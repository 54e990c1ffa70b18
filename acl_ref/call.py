"""A call of an operator as a value, to run, vary, store and show."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from . import checks
from .checks import Array
from .errors import AclRefError, BadKeyError, BadTypeError, bad_value, message
from .formats import DataType, QTensor, Quant, Tensor
from .geometry import TO_NHWC
from .operators import OPERATORS, operator_named
from .operators.common.definition import Operator
from .parameters.clamps import ACTIVATIONS
from .plan import AnyPlan
from .targets import TARGETS

_COMMON_CHOICES: dict[str, Collection[str]] = {
    "target": TARGETS,
    "data_type": list(DataType),
    "layout": TO_NHWC,
    "activation": ACTIVATIONS,
    "padding": ("same", "valid"),
}


def operator_name(operator: object) -> str:
    """The name of an operator that is given as itself or by name."""
    name = getattr(operator, "__name__", operator)
    if callable(operator) and not (name in OPERATORS and operator_named(str(name)).function is operator):
        raise bad_value("operator", operator, "one of acl_ref's: " + ", ".join(OPERATORS))
    return checks.choice("operator", name, OPERATORS)


def _as_tensor(name: str, value: object) -> Tensor:
    """A QTensor as it is, and anything else as an array of numbers."""
    return value if isinstance(value, QTensor) else checks.numbers(name, value)


def canonical(operator: Operator, name: str, value: object) -> object:
    """An argument in one fixed spelling, so that code can compare it: names in their usual case, and tensors as arrays.

    A bad argument is returned as it is, for the operator to refuse.
    """
    if isinstance(value, str) and (choices := operator.choices.get(name) or _COMMON_CHOICES.get(name)):
        with suppress(AclRefError):
            return checks.choice(name, value, choices)
    elif name in operator.tensor_lists:
        return [_as_tensor(name, item) for item in value] if isinstance(value, list | tuple) else value
    elif name in operator.tensors:
        return None if value is None else _as_tensor(name, value)
    elif name in ("multiplier", "shift") and isinstance(value, list | tuple):
        return checks.numbers(name, value)
    elif isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value.item()
    return value


class Call:
    """A call of an operator, as a value that can be run, changed, stored and printed.

    `Call(acl.quantize, x, q)` stands for `acl.quantize(x, q)`, and `call["target"]` is an argument or its default.
    Every function that takes an operator and its arguments also takes a Call. The arguments' values are checked when it
    runs.

    Args:
        operator: One of acl_ref's operators, or its name.
        args: The operator's positional arguments.
        kwargs: Its keyword arguments.

    Raises:
        BadValueError: The operator is unknown.
        BadTypeError: An argument is missing, or the operator has none of that name.
    """

    def __init__(self, operator: object, /, *args: object, **kwargs: object) -> None:
        self.operator = operator_name(operator)
        definition = self.definition
        try:
            given = definition.signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            names = ", ".join(definition.signature.parameters)
            raise BadTypeError(f"{self.operator}: {error}; its arguments are {names}") from None
        self.arguments: dict[str, Any] = {name: canonical(definition, name, value) for name, value in given.items()}

    @property
    def definition(self) -> Operator:
        """What acl_ref knows of the operator: its signature, its plan and its exact value."""
        return operator_named(self.operator)

    def __contains__(self, name: str) -> bool:
        """Whether the operator has this parameter."""
        return name in self.definition.signature.parameters

    def __getitem__(self, name: str) -> Any:
        if name in self.arguments:
            return self.arguments[name]
        parameters = self.definition.signature.parameters
        if name not in parameters:
            raise BadKeyError(message("the argument", name, f"one of {', '.join(parameters)} for {self.operator}"))
        return parameters[name].default

    def get(self, name: str) -> Any:
        """An argument's value, or None if the operator has no such parameter.

        Args:
            name: The parameter's name.

        Returns:
            `call[name]`, or None.
        """
        return self[name] if name in self else None  # noqa: SIM401

    @property
    def args(self) -> tuple[object, ...]:
        """The arguments that can be passed by position."""
        return self.definition.signature.bind(**self.arguments).args

    @property
    def kwargs(self) -> dict[str, object]:
        """The arguments that are not in `args`, by name."""
        return self.definition.signature.bind(**self.arguments).kwargs

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The tensor arguments by name. Those in a list are named NAME_0, NAME_1 and so on."""
        found: dict[str, Tensor] = {}
        for name in self.definition.tensors:
            if name in self.definition.tensor_lists:
                found |= {f"{name}_{i}": tensor for i, tensor in enumerate(self[name])}
            elif self[name] is not None:
                found[name] = self[name]
        return found

    @property
    def source(self) -> Tensor:
        """The first input."""
        return next(iter(self.tensors.values()))

    def plan(self) -> AnyPlan:
        """The call, validated and not run."""
        return self.definition.plan(self.arguments)

    def run(self) -> Any:
        """Run the call, and return what the operator returns."""
        return self.definition.function(**self.arguments)

    def outputs(self) -> tuple[Array, ...]:
        """Each result as a plain array."""
        return self.plan().run()

    def output(self) -> Array:
        """The first result, which is mostly the only one, as a plain array."""
        return self.outputs()[0]

    def replace(self, **changes: object) -> Call:
        """A copy of the call with other arguments.

        Args:
            changes: The new arguments, by name.

        Returns:
            The new call. This one is unchanged.
        """
        return Call(self.operator, **self.arguments | changes)

    def with_tensors(self, changes: Mapping[str, Tensor]) -> Call:
        """A copy of the call with other tensors.

        Args:
            changes: The new tensors, under the names that `tensors` has for them.

        Returns:
            The new call. This one is unchanged.
        """
        lists = {
            name: [changes.get(f"{name}_{i}", tensor) for i, tensor in enumerate(self[name])]
            for name in self.definition.tensor_lists
        }
        return self.replace(**lists | {name: tensor for name, tensor in changes.items() if name in self})

    def __repr__(self) -> str:
        """Python that rebuilds the call, if its tensors are small."""
        arguments = ", ".join(f"{name}={_as_python(value)}" for name, value in self.arguments.items())
        return f"acl.Call(acl.{self.operator}, {arguments})"


def as_call(operator: object, args: tuple[object, ...], kwargs: Mapping[str, object]) -> Call:
    """The Call for a function that takes `operator, *args, **kwargs`, where `operator` may already be a Call."""
    if not isinstance(operator, Call):
        return Call(operator, *args, **kwargs)
    if args:
        raise BadTypeError("a Call carries its own arguments; only keywords can be added to it")
    return operator.replace(**kwargs) if kwargs else operator


def _as_python(value: object) -> str:
    """Python source for an argument's value. A large array is only described."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_python, value))}]"
    if isinstance(value, QTensor):
        return f"acl.QTensor({_as_python(value.data)}, acl.{value.quant!r})"
    if isinstance(value, Quant):
        return f"acl.{value!r}"
    if not isinstance(value, np.ndarray):
        return repr(value)
    if value.size > 400:
        return f"<{value.dtype} array of shape {value.shape}>"
    numbers = np.array2string(value, separator=", ", formatter={"all": str}, threshold=400, max_line_width=10**6)
    numbers = " ".join(numbers.split()).replace("inf", "np.inf").replace("nan", "np.nan")
    return f"np.array({numbers}, np.{value.dtype.name})"
