"""The output stages: int32 accumulators down to 8 or 16 bits."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, dispatch
from ..checks import INT32, INT32_MAX, INT32_MIN
from ..choices import TargetName
from ..engine.job import by_rows
from ..formats import DataType, DataTypeLike, data_type_named
from ..geometry import Shape
from ..multiplier import MAX_SHIFT, PerChannel
from ..parameters.stage import FIXED_POINT, FLOAT, INTEGER, STAGES, Stage, StageName
from ..plan import Operand, Plan, one_output
from .common.arguments import multiplier_and_shift, per_channel
from .common.bounds import checked_bounds
from .common.definition import Operator, returns_array
from .common.exact import Number, element, number


@returns_array
def output_stage(
    acc: ArrayLike,
    data_type: DataTypeLike,
    *,
    stage: StageName,
    multiplier: ArrayLike,
    shift: ArrayLike = 0,
    offset: int = 0,
    bias: ArrayLike | None = None,
    min_bound: int | None = None,
    max_bound: int | None = None,
    target: TargetName = "neon",
) -> Plan[Stage]:
    """Scale int32 accumulators down to 8 or 16 bits.

    With x = acc + bias, each stage computes the following. The result saturates, and is then clamped to the bounds.

    - "quantize_down": ((x + offset) * multiplier) >> shift
    - "quantize_down_fixedpoint": round(round(x * multiplier / 2**31) / 2**shift) + offset
    - "quantize_down_float": round(x * multiplier + offset)

    Args:
        acc: The accumulators. The last axis is a row, and has the columns or channels.
        data_type: The type of the result: "QASYMM8", "QASYMM8_SIGNED" or, for the fixed-point stage, "QSYMM16".
        stage: Which of the three stages to run.
        multiplier: An int32, or a float for the float stage. The fixed-point stage also takes one for each column.
        shift: Up to 31, to the right. The fixed-point stage also takes a negative one, and one for each column.
        offset: What the stage adds; for the last two stages, the output's zero point.
        bias: An int32 for each column.
        min_bound: The lowest result, as a stored value.
        max_bound: The highest result, as a stored value.
        target: The runtime whose arithmetic to follow.

    Returns:
        An array of the stored integers, in the shape of `acc`.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shapes do not fit together, or a value is out of its range.
    """
    stage, out = checks.choice("stage", stage, STAGES), data_type_named("data_type", data_type)
    entry = dispatch.entry(target, "output_stage", DataType.S32, out, ("acc", "data_type"), stage)
    sums = checks.integers("acc", acc, INT32)
    width = sums.shape[-1] if sums.ndim else 1
    operands = {"acc": Operand(sums, DataType.S32)}
    scaling = _checked_scaling(stage, multiplier, shift, width)
    offset_range = (0, 0, " for QSYMM16") if out is DataType.QSYMM16 else (INT32_MIN, INT32_MAX, "")
    offset = checks.integer("offset", offset, *offset_range)
    addend = None if bias is None else per_channel("bias", checks.integers("bias", bias, INT32), width).astype(INT32)
    if addend is not None:
        operands["bias"] = Operand(addend, DataType.S32)
    p = Stage(*scaling, offset, checked_bounds(out, None, None, min_bound, max_bound), out.dtype)
    job = by_rows(dispatch.kernel(entry, p), out.dtype, INT32, sums.shape, sums)._replace(bias=addend)
    return Plan(entry, p, operands, one_output(job, None), job, p.bounds, accumulator=INT32)


def _checked_scaling(
    stage: str, multiplier: object, shift: object, width: int
) -> tuple[PerChannel | np.float32, PerChannel]:
    """The multiplier and the shift, within the ranges that this stage takes."""
    if stage == FIXED_POINT:
        return multiplier_and_shift(multiplier, shift, width)
    if stage == INTEGER:
        return checks.integer("multiplier", multiplier), checks.integer("shift", shift, 0, MAX_SHIFT)
    return checks.real("multiplier", multiplier), checks.integer("shift", shift, 0, 0, f" for {stage}")


def _exact(plan: Plan[Stage], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    p = plan.parameters
    total = sum(number(element(operand.data, index)) for operand in plan.operands.values())
    multiplier, shift = number(element(p.multiplier, index)), int(element(p.shift, index))
    if plan.entry.mode == INTEGER:
        return (total + p.offset) * multiplier / Fraction(2) ** shift
    if plan.entry.mode == FLOAT:
        return total * multiplier + p.offset
    return total * multiplier / Fraction(2) ** (31 + shift) + p.offset


def _resolved(plan: Plan[Stage]) -> dict[str, object]:
    """What `kernel_parameters` reports for this operator, beyond what it finds in any plan."""
    return {"offset": plan.parameters.offset}


OPERATOR = Operator(output_stage, ("acc", "bias"), _exact, choices={"stage": STAGES}, resolved=_resolved)
