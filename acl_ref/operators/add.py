"""Addition of two tensors."""

from ..choices import FusedActivation, TargetName
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.pairwise import PairQuants
from ..plan import Plan
from ..targets import target_named
from .common.definition import Operator, returns_like_a
from .common.exact import Number, in_steps, real_at
from .common.pairwise import plan_pairwise

MAX_SCALE_RATIO = 2.0**100  # beyond it the kernels' float32 products overflow


@returns_like_a
def add(
    a: TensorLike,
    b: TensorLike,
    *,
    quant: Quant | None = None,
    activation: FusedActivation | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> Plan[PairQuants | None]:
    """Add the real values of two tensors, element by element. A quantized result saturates.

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
    return with_checked_ratios(plan_pairwise("add", a, b, quant, (activation, min_bound, max_bound), target), target)


def with_checked_ratios(plan: Plan[PairQuants | None], target: str) -> Plan[PairQuants | None]:
    """The plan of an addition or subtraction, or an error if an input's scale is vastly larger than the output's."""
    p = plan.parameters
    if p is None or target_named(target).takes_any_scale:
        return plan
    if max(float(p.a.scale), float(p.b.scale)) > MAX_SCALE_RATIO * float(p.out.scale):
        raise bad_value("quant.scale", p.out.scale, "at least 2**-100 times the inputs' scales")
    return plan


def _exact(plan: Plan[PairQuants | None], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    return in_steps(plan, real_at(plan.operands["a"], index) + real_at(plan.operands["b"], index), index)


OPERATOR = Operator(add, ("a", "b"), _exact)
