"""The element-wise functions of two tensors, other than add, subtract and multiply."""

import math

from .. import checks
from ..choices import FusedActivation, TargetName
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.pairwise import PAIR_FUNCTIONS, PairFunctionName, PairQuants
from ..plan import Plan
from .common.definition import Operator, returns_like_a
from .common.exact import Number, in_steps, real_at
from .common.pairwise import plan_pairwise


@returns_like_a
def elementwise(
    a: TensorLike,
    b: TensorLike,
    function: PairFunctionName,
    *,
    quant: Quant | None = None,
    activation: FusedActivation | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> Plan[PairQuants | None]:
    """A function of the real values of two tensors, element by element. Only the TFLite targets have it.

    Args:
        a: A QTensor or an array of floats.
        b: A tensor of a's type, whose shape broadcasts with a's as in NumPy. The slopes of a QSYMM16 prelu are int8.
        function: "prelu" is a where that is positive, and a * b elsewhere. "divide" is a / b; a quantized division by
            real 0 saturates. "squared_difference" is (a - b)**2.
        quant: The output's quantization, of a's type. By default it is a's.
        activation: For "divide", a fused clamp of the real result: "relu", "relu6" or "relu_n1_to_1".
        min_bound: The lowest stored value of the result.
        max_bound: The highest stored value of the result.
        target: The runtime whose arithmetic to follow, such as "litert".

    Returns:
        A QTensor for QTensors, and otherwise floats, in the shape that the inputs broadcast to.

    Raises:
        TypeError: The target lacks the function for these types.
        ValueError: The shapes do not broadcast, or another argument is out of range.
    """
    function = checks.choice("function", function, PAIR_FUNCTIONS)
    if activation is not None and function != "divide":
        raise bad_value("activation", activation, f"None for {function}; only divide can have one")
    return plan_pairwise("elementwise", a, b, quant, (activation, min_bound, max_bound), target, function)


def _exact_function(function: str, a: Number, b: Number) -> Number:
    """The function's value at two real numbers, by its definition."""
    if function == "prelu":
        return a * b if a < 0 else a
    if function == "squared_difference":
        return (a - b) * (a - b)
    return a / b if b else a * math.inf  # which is NaN for 0 / 0


def _exact(plan: Plan[PairQuants | None], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    a, b = real_at(plan.operands["a"], index), real_at(plan.operands["b"], index)
    return in_steps(plan, _exact_function(plan.entry.mode, a, b), index)


OPERATOR = Operator(elementwise, ("a", "b"), _exact, choices={"function": PAIR_FUNCTIONS})
