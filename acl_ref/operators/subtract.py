"""Subtraction of two tensors."""

from ..choices import FusedActivation, TargetName
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.pairwise import PairQuants
from ..plan import Plan
from .add import with_checked_ratios
from .common.definition import Operator, returns_like_a
from .common.exact import Number, in_steps, real_at
from .common.pairwise import plan_pairwise


@returns_like_a
def subtract(
    a: TensorLike,
    b: TensorLike,
    *,
    quant: Quant | None = None,
    activation: FusedActivation | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> Plan[PairQuants | None]:
    """Subtract b's real values from a's, element by element. A quantized result saturates.

    Args:
        a: A QTensor or an array of floats.
        b: A tensor of a's type, whose shape broadcasts with a's as in NumPy.
        quant: The output's quantization, of a's type. By default it is a's.
        activation: A fused clamp of the real result: "relu", "relu6" or "relu_n1_to_1".
        min_bound: The lowest stored value of the result.
        max_bound: The highest stored value of the result.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for QTensors, and otherwise floats, in the shape that the inputs broadcast to.

    Raises:
        TypeError: The inputs' types differ, or the target does not take them.
        ValueError: The shapes do not broadcast, a bound is out of range, or the scales are too far apart.
    """
    plan = plan_pairwise("subtract", a, b, quant, (activation, min_bound, max_bound), target)
    return with_checked_ratios(plan, target)


def _exact(plan: Plan[PairQuants | None], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    return in_steps(plan, real_at(plan.operands["a"], index) - real_at(plan.operands["b"], index), index)


OPERATOR = Operator(subtract, ("a", "b"), _exact)
