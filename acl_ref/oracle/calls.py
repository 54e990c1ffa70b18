"""A call of an operator as a value, to run, vary, store and show."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np

from .. import checks, dispatch
from ..checks import Array
from ..errors import AclRefError, BadTypeError, bad_value
from ..formats import DataType, QTensor, Quant
from ..geometry import TO_NHWC
from ..kernels.activation import REAL_BOUNDS
from ..ops import add, convolution, depth_convert, matrix, output_stage, pool2d, quantize, softmax, upsample2d

_FUNCTIONS: list[Callable[..., Any]] = [
    output_stage.output_stage,
    quantize.quantize,
    quantize.dequantize,
    depth_convert.depth_convert,
    pool2d.pool2d,
    upsample2d.upsample2d,
    convolution.deconv2d,
    convolution.conv2d,
    convolution.depthwise_conv2d,
    matrix.fully_connected,
    matrix.matmul,
    add.add,
    softmax.softmax,
]
OPERATORS = {function.__name__: function for function in _FUNCTIONS}
SIGNATURES = {name: inspect.signature(function) for name, function in OPERATORS.items()}
TENSORS = ("acc", "x", "t", "a", "b", "weights", "bias")

_CHOICES: dict[str, Collection[str]] = {
    "target": dispatch.TARGETS,
    "stage": dispatch.STAGES,
    "data_type": list(DataType),
    "policy": depth_convert.POLICIES,
    "kind": pool2d.KINDS,
    "layout": TO_NHWC,
    "activation": REAL_BOUNDS,
    "padding": ("same", "valid"),
}


def operator_name(operator: Any) -> str:
    """The name of an operator that is given as itself or by name."""
    if callable(operator) and operator not in _FUNCTIONS:
        raise bad_value("operator", operator, "one of acl_ref's: " + ", ".join(OPERATORS))
    return checks.choice("operator", getattr(operator, "__name__", operator), OPERATORS)


def canonical(name: str, value: Any) -> Any:
    """An argument in the one spelling that the oracle's code compares with. A bad one is left for the operator."""
    if isinstance(value, str) and name in _CHOICES:
        with suppress(AclRefError):
            return checks.choice(name, value, _CHOICES[name])
    elif name in TENSORS:
        return value if value is None or isinstance(value, QTensor) else checks.numbers(name, value)
    elif name in ("multiplier", "shift") and isinstance(value, list | tuple):
        return checks.numbers(name, value)
    elif isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value.item()
    return value


class Call:
    """`Call(acl.quantize, x, q)` stands for `acl.quantize(x, q)`. `call[name]` is an argument, or its default."""

    def __init__(self, operator: Any, /, *args: Any, **kwargs: Any) -> None:
        self.operator = operator_name(operator)
        try:
            given = SIGNATURES[self.operator].bind(*args, **kwargs).arguments
        except TypeError as error:
            names = ", ".join(SIGNATURES[self.operator].parameters)
            raise BadTypeError(f"{self.operator}: {error}; its arguments are {names}") from None
        self.arguments = {name: canonical(name, value) for name, value in given.items()}

    def __getitem__(self, name: str) -> Any:
        if name in self.arguments:
            return self.arguments[name]
        parameter = SIGNATURES[self.operator].parameters.get(name)
        return None if parameter is None else parameter.default

    @property
    def args(self) -> tuple[Any, ...]:
        return SIGNATURES[self.operator].bind(**self.arguments).args

    @property
    def kwargs(self) -> dict[str, Any]:
        return SIGNATURES[self.operator].bind(**self.arguments).kwargs

    @property
    def tensors(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if name in TENSORS and value is not None}

    @property
    def source(self) -> Any:
        """The first input."""
        return next(iter(self.arguments.values()))

    @property
    def output_quant(self) -> Quant | None:
        if self.operator == "softmax":
            return softmax.OUTPUT_QUANTS[self.source.quant.data_type] if isinstance(self.source, QTensor) else None
        if self.operator in ("output_stage", "dequantize", "depth_convert", "matmul"):
            return None
        quant: Quant | None = self["quant"] or getattr(self.source, "quant", None)
        return quant

    def run(self) -> Any:
        return OPERATORS[self.operator](**self.arguments)

    def output(self) -> Array:
        """The result as a plain array."""
        return np.asarray(self.run())

    def replace(self, **changes: Any) -> "Call":
        return Call(self.operator, **self.arguments | changes)

    def __repr__(self) -> str:
        """Python that rebuilds the call, if its tensors are small."""
        arguments = ", ".join(f"{name}={_as_python(value)}" for name, value in self.arguments.items())
        return f"acl.Call(acl.{self.operator}, {arguments})"


def as_call(operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    """Functions that take `operator, *args, **kwargs` also take a Call in their place."""
    if not isinstance(operator, Call):
        return Call(operator, *args, **kwargs)
    if args:
        raise BadTypeError("a Call carries its own arguments; only keywords can be added to it")
    return operator.replace(**kwargs) if kwargs else operator


def _as_python(value: Any) -> str:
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
