"""Activation functions as layers of their own."""

import math

import numpy as np

from .. import checks, dispatch
from ..choices import TargetName
from ..engine.job import as_one_row
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.activation import ALL_FUNCTIONS, CLAMPS, FIXED_QUANTS, TANH_SERIES_END, Activation, FunctionName
from ..plan import Plan, one_output
from .common.arguments import float_or_quantized, output_quant
from .common.definition import Arguments, Operator, returns_like_x
from .common.exact import Number, in_steps, number, real_at
from .common.float_sum import FloatSum

# How many roundings of half an ulp a float result may be off. OpenCL allows the most:
# 3 ulp for exp, 2.5 for a division and 5 for tanh.
_ROUNDINGS = {"logistic": 12, "tanh": 10, "hard_swish": 4, "exp": 6}
_LARGEST_EXPONENT = 500  # whose exponential is far past float32, and still within float64 in steps of any scale


@returns_like_x
def activation(
    x: TensorLike,
    function: FunctionName,
    *,
    quant: Quant | None = None,
    alpha: float | None = None,
    target: TargetName = "neon",
) -> Plan[Activation]:
    """Apply a function to the real value of each element.

    Args:
        x: A QTensor or an array of floats.
        function: "logistic" is 1 / (1 + exp(-x)). "hard_swish" is x * clamp(x + 3, 0, 6) / 6. "leaky_relu" is x above
            zero and alpha * x below. "relu", "relu6" and "relu_n1_to_1" clamp to [0, inf), [0, 6] and [-1, 1]. There
            are also "tanh" and, on the TFLite targets, "exp", "sqrt", "rsqrt" (which is 1 / sqrt(x)) and "abs".
            "lstm_logistic" and "lstm_tanh" are the int16 kernels inside LiteRT's LSTM.
        quant: The output's quantization, of x's type. By default it is x's, except that logistic's spans [0, 1) and
            tanh's [-1, 1). Most targets take no other for those two.
        alpha: The slope below zero. "leaky_relu" needs it, and no other function takes it.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for a QTensor, and otherwise floats, in x's shape.

    Raises:
        TypeError: The target lacks the function for this type.
        ValueError: `function` is unknown, `alpha` is missing or not wanted, or the target cannot give `quant`.
    """
    source, function = float_or_quantized("x", x), checks.choice("function", function, ALL_FUNCTIONS)
    entry = dispatch.entry(target, "activation", source.data_type, source.data_type, ("x", "x"), function)
    out = output_quant(FIXED_QUANTS.get((function, source.data_type)) if quant is None else quant, source)
    quants = (source.quant, out) if source.quant and out else None
    shape = source.data.shape
    p = Activation(quants, function, _checked_alpha(alpha, function), source.dtype, shape[-1] if shape else 1)
    job = as_one_row(dispatch.kernel(entry, p), source.dtype, source.dtype, shape, source.data)
    return Plan(entry, p, {"x": source}, one_output(job, out), job)


def _checked_alpha(alpha: object, function: str) -> np.float32:
    """leaky_relu's slope as float32, or 0 for another function. Refuses a missing or an unwanted one."""
    if function != "leaky_relu":
        if alpha is not None:
            raise bad_value("alpha", alpha, f"None for {function}; only leaky_relu has one")
        return np.float32(0)
    if alpha is None:
        raise bad_value("alpha", None, "the slope below zero for leaky_relu, such as 0.1")
    return checks.real("alpha", alpha)


def _exact_function(p: Activation, x: Number) -> Number:
    """The function's value at a real number, by its definition."""
    if p.function in ("logistic", "lstm_logistic"):
        smaller = math.exp(-abs(float(x)))  # cannot overflow
        return (1 if x >= 0 else smaller) / (1 + smaller)
    if p.function in ("tanh", "lstm_tanh"):
        return math.tanh(x)
    if p.function == "hard_swish":
        return x * min(max(x + 3, 0), 6) / 6
    if p.function == "leaky_relu":
        return x if x > 0 else x * number(p.alpha)
    if p.function == "abs":
        return -x if x < 0 else x
    if p.function == "exp":
        return math.exp(min(x, _LARGEST_EXPONENT))
    if p.function in ("sqrt", "rsqrt"):
        root = math.nan if x < 0 else math.sqrt(x)
        return root if p.function == "sqrt" else 1 / root if root else math.inf
    low, high = map(number, CLAMPS[p.function])
    return min(max(x, low), high)


def _exact(plan: Plan[Activation], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    return in_steps(plan, _exact_function(plan.parameters, real_at(plan.operands["x"], index)), index)


def _float_sum(plan: Plan[Activation], arguments: Arguments) -> FloatSum | None:
    """What bounds the error of a float function that maths libraries compute differently; None for the rest."""
    p = plan.parameters
    if p.quants or p.function not in _ROUNDINGS:
        return None
    (value,) = plan.run()
    magnitude = np.abs(value)
    if p.function == "tanh" and dispatch.kernel(plan.entry, p).lanes > 1:
        # exp(2x) - 1 keeps the error of a number near 1, and threads decide which elements the lanes get.
        magnitude = magnitude + np.float32(1 / 8) * (np.abs(plan.operands["x"].data) >= TANH_SERIES_END)
    return FloatSum(value, magnitude, _ROUNDINGS[p.function])


OPERATOR = Operator(activation, ("x",), _exact, choices={"function": ALL_FUNCTIONS}, float_sum=_float_sum)
