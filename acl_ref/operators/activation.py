"""Activation functions as layers of their own."""

import math

import numpy as np

from .. import checks, dispatch
from ..choices import TargetName
from ..engine.job import as_one_row
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.activation import CLAMPS, FIXED_QUANTS, FUNCTIONS, TANH_SERIES_END, Activation
from ..plan import Plan, one_output
from .common.arguments import float_or_quantized, output_quant
from .common.definition import Arguments, Operator, returns_like_x
from .common.exact import Number, in_steps, number, real_at
from .common.float_sum import FloatSum

# Roundings of half an ulp. OpenCL allows the most: 3 ulp for exp, 2.5 for a division and 5 for tanh.
_ROUNDINGS = {"logistic": 12, "tanh": 10, "hard_swish": 4}


@returns_like_x
def activation(
    x: TensorLike, function: str, *, quant: Quant | None = None, alpha: float | None = None, target: TargetName = "neon"
) -> Plan[Activation]:
    """A function of each element's real value.

    - "logistic": 1 / (1 + exp(-x))
    - "tanh"
    - "hard_swish": x * clamp(x + 3, 0, 6) / 6
    - "leaky_relu": x above zero, and alpha * x below
    - "relu", "relu6", "relu_n1_to_1": a clamp to [0, inf), [0, 6] and [-1, 1]

    Without `quant` the output has the input's quantization, except that logistic's spans [0, 1) and tanh's [-1, 1).
    """
    source, function = float_or_quantized("x", x), checks.choice("function", function, FUNCTIONS)
    entry = dispatch.entry(target, "activation", source.data_type, source.data_type, ("x", "x"), function)
    out = output_quant(FIXED_QUANTS.get((function, source.data_type)) if quant is None else quant, source)
    quants = (source.quant, out) if source.quant and out else None
    shape = source.data.shape
    p = Activation(function, _checked_alpha(alpha, function), quants, source.dtype, shape[-1] if shape else 1)
    job = as_one_row(dispatch.kernel(entry, p), source.dtype, source.dtype, shape, source.data)
    return Plan(entry, p, {"x": source}, one_output(job, out), job)


def _checked_alpha(alpha: object, function: str) -> np.float32:
    if function != "leaky_relu":
        if alpha is not None:
            raise bad_value("alpha", alpha, f"None for {function}; only leaky_relu has one")
        return np.float32(0)
    if alpha is None:
        raise bad_value("alpha", None, "the slope below zero for leaky_relu, such as 0.1")
    return checks.real("alpha", alpha)


def _exact_function(p: Activation, x: Number) -> Number:
    if p.function == "logistic":
        smaller = math.exp(-abs(float(x)))  # cannot overflow
        return (1 if x >= 0 else smaller) / (1 + smaller)
    if p.function == "tanh":
        return math.tanh(x)
    if p.function == "hard_swish":
        return x * min(max(x + 3, 0), 6) / 6
    if p.function == "leaky_relu":
        return x if x > 0 else x * number(p.alpha)
    low, high = map(number, CLAMPS[p.function])
    return min(max(x, low), high)


def _exact(plan: Plan[Activation], index: Shape) -> Number:
    return in_steps(plan, _exact_function(plan.parameters, real_at(plan.operands["x"], index)), index)


def _float_sum(plan: Plan[Activation], arguments: Arguments) -> FloatSum | None:
    p = plan.parameters
    if p.quants or p.function not in _ROUNDINGS:
        return None
    (value,) = plan.run()
    magnitude = np.abs(value)
    if p.function == "tanh" and dispatch.kernel(plan.entry, p).lanes > 1:
        # exp(2x) - 1 keeps the error of a number near 1, and threads decide which elements the lanes get.
        magnitude = magnitude + np.float32(1 / 8) * (np.abs(plan.operands["x"].data) >= TANH_SERIES_END)
    return FloatSum(value, magnitude, _ROUNDINGS[p.function])


OPERATOR = Operator(activation, ("x",), _exact, choices={"function": FUNCTIONS}, float_sum=_float_sum)
