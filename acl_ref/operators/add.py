"""Addition of two tensors."""

from ..choices import FusedActivation, TargetName
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.pairwise import PairQuants
from ..plan import Plan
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
    """a + b with NumPy's broadcasting, saturated. The output has a's quantization unless `quant` is given."""
    return with_checked_ratios(plan_pairwise("add", a, b, quant, (activation, min_bound, max_bound), target))


def with_checked_ratios(plan: Plan[PairQuants | None]) -> Plan[PairQuants | None]:
    p = plan.parameters
    if p and max(float(p.a.scale), float(p.b.scale)) > MAX_SCALE_RATIO * float(p.out.scale):
        raise bad_value("quant.scale", p.out.scale, "at least 2**-100 times the inputs' scales")
    return plan


def _exact(plan: Plan[PairQuants | None], index: Shape) -> Number:
    return in_steps(plan, real_at(plan.operands["a"], index) + real_at(plan.operands["b"], index), index)


OPERATOR = Operator(add, ("a", "b"), _exact)
