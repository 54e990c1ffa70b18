"""Multiplication of two tensors, element by element."""

from ..choices import FusedActivation, TargetName
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.pairwise import PairQuants
from ..plan import Plan
from .common.definition import Operator, returns_like_a
from .common.exact import Number, in_steps, real_at
from .common.pairwise import plan_pairwise
from .common.scales import require_moderate_scales


@returns_like_a
def multiply(
    a: TensorLike,
    b: TensorLike,
    *,
    quant: Quant | None = None,
    activation: FusedActivation | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> Plan[PairQuants | None]:
    """a * b with NumPy's broadcasting, saturated. The output has a's quantization unless `quant` is given."""
    plan = plan_pairwise("multiply", a, b, quant, (activation, min_bound, max_bound), target)
    if p := plan.parameters:
        require_moderate_scales({"a.quant": p.a, "b.quant": p.b, "quant": p.out})
    return plan


def _exact(plan: Plan[PairQuants | None], index: Shape) -> Number:
    return in_steps(plan, real_at(plan.operands["a"], index) * real_at(plan.operands["b"], index), index)


OPERATOR = Operator(multiply, ("a", "b"), _exact)
