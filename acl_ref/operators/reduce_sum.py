"""The sum over some axes. It is planned, traced and bounded as the mean is."""

from collections.abc import Sequence
from dataclasses import replace

from ..choices import TargetName
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.mean import Mean
from ..plan import Plan
from . import mean
from .common.definition import returns_like_x
from .common.exact import Number


@returns_like_x
def reduce_sum(
    x: TensorLike,
    axis: int | Sequence[int] | None,
    *,
    keepdims: bool = False,
    quant: Quant | None = None,
    target: TargetName = "neon",
) -> Plan[Mean]:
    """The sum of the real values along some axes, saturated. Only the TFLite targets have it.

    Args:
        x: A QTensor or an array of floats.
        axis: One axis, several in any order, or None for all.
        keepdims: Whether the summed axes stay in the result, with length 1.
        quant: The output's quantization, of x's type. By default it is x's.
        target: The runtime whose arithmetic to follow, such as "litert".

    Returns:
        A QTensor for a QTensor, and otherwise floats.

    Raises:
        TypeError: The target has no sum for this type.
        ValueError: An axis is out of range, listed twice or empty.
    """
    return mean.plan_reduction("reduce_sum", x, axis, keepdims, quant, target)


def _exact(plan: Plan[Mean], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    zero_point: int = plan.output.quant.offset if plan.output.quant else 0
    return (mean.OPERATOR.exact(plan, index) - zero_point) * plan.parameters.inputs_for_each + zero_point


OPERATOR = replace(mean.OPERATOR, function=reduce_sum, exact=_exact)
