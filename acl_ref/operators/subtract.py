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
    """a - b with NumPy's broadcasting, saturated. The output has a's quantization unless `quant` is given."""
    return with_checked_ratios(plan_pairwise("subtract", a, b, quant, (activation, min_bound, max_bound), target))


def _exact(plan: Plan[PairQuants | None], index: Shape) -> Number:
    return in_steps(plan, real_at(plan.operands["a"], index) - real_at(plan.operands["b"], index), index)


OPERATOR = Operator(subtract, ("a", "b"), _exact)
