"""How far from the exact value a correct kernel may be, and on which calls it must be correct at all."""

import math

import numpy as np

from ..call import Call
from ..cases.generators import cases_of
from ..checks import INT32, INT32_MAX, INT32_MIN, INT64
from ..hardware.accumulators import accumulators
from ..parameters.clamps import ACTIVATIONS
from ..parameters.layers import QuantizedLayer, real_multiplier
from ..parameters.stage import FIXED_POINT, INTEGER, Stage
from ..plan import AnyPlan

_FLOAT32_ERROR = 2.0**-21  # relative: a few roundings of a scale or of a product
_SLACK = 0.01  # steps; enough for an 8-bit result from a multiplier of 16 bits
_ROOM_FOR_THE_OFFSET = 2**30  # a scaled sum below this can have any zero point added within int32


def _rescale_factor(plan: AnyPlan) -> float | None:
    """How many output steps one unit of the accumulator is worth, in the channel where that is most.

    None for an operator that has no output stage.
    """
    p = plan.parameters
    if isinstance(p, Stage):
        fraction_bits = 31 if plan.entry.mode == FIXED_POINT else 0
        return float(np.max(np.abs(p.multiplier * 0.5 ** (p.shift + fraction_bits))))
    return float(np.max(np.abs(real_multiplier(p)))) if isinstance(p, QuantizedLayer) else None


def _truncates_by_definition(call: Call, plan: AnyPlan) -> bool:
    """Whether the call is meant to drop fractions: it is the integer output stage, or a cast to a plain type."""
    return plan.entry.mode == INTEGER or (call.operator == "depth_convert" and plan.output.quant is None)


def usual_max_error(call: Call, plan: AnyPlan) -> float:
    """The error, in output steps, of a kernel that rounds to nearest by any rule for ties, once or twice.

    Rounding once errs by half a step. A fixed-point multiplication that is followed by a rounding shift rounds twice.
    The first rounding then adds at most a quarter of a step, and at most what one unit of the accumulator is worth.
    """
    if _truncates_by_definition(call, plan):
        return 1 - 2.0**-40
    source = next(iter(plan.operands.values()))
    only_divides = call.operator == "pool2d" and source.quant == plan.output.quant
    if source.data_type.is_float or only_divides:
        return 0.5 + _SLACK
    factor = _rescale_factor(plan)
    return 0.5 + (0.25 if factor is None else min(factor, 0.25)) + _SLACK


def float_rounding_error(call: Call, plan: AnyPlan, exact: float) -> float:
    """What a kernel may add to its error by holding scales or intermediate values in floats."""
    source = next(iter(plan.operands.values()))
    if plan.output.dtype.kind == "f":
        # A kernel may scale the stored value and the zero point apart, and subtract afterwards.
        zero_point = float(np.max(np.abs(source.quant.offset * source.quant.scale))) if source.quant else 0
        limits = np.finfo(plan.output.dtype)
        return float(limits.eps) * (abs(exact) + zero_point) + float(limits.smallest_subnormal)
    if _truncates_by_definition(call, plan) or plan.output.dtype == INT32:
        return 0
    relative = 2 * float(np.finfo(source.dtype).eps) if source.dtype == np.float16 else _FLOAT32_ERROR
    zero_point = float(np.max(np.abs(plan.output.quant.offset))) if plan.output.quant else 0
    return relative * (abs(exact) + zero_point)


def _largest_safe_sum(plan: AnyPlan, factor: float) -> float:
    """The greatest magnitude of a sum with its bias for which no intermediate value of an output stage overflows."""
    if plan.entry.mode == INTEGER:
        return INT32_MAX // max(abs(int(plan.parameters.multiplier)), 1) - abs(int(plan.parameters.offset))
    rescale = plan.parameters[:2] if isinstance(plan.parameters, Stage) else plan.parameters.rescale
    left_shift = max(-int(np.min(rescale[1])), 0) if rescale else 0
    largest_sum = INT32_MAX >> left_shift if plan.accumulator == INT32 else math.inf
    return min(largest_sum, (_ROOM_FOR_THE_OFFSET - 1) / factor if factor else math.inf)


def overflows_a_left_shift(plan: AnyPlan, exact: float) -> bool:
    """Whether a result, rescaled between two quantizations, is so large that a fixed-point kernel wraps on it."""
    source = next(iter(plan.operands.values()))
    rescales = source.quant is not None and plan.output.quant is not None
    return rescales and _ROOM_FOR_THE_OFFSET / 2 < abs(exact) < math.inf


def _has_a_tie_for_a_bound(call: Call, plan: AnyPlan) -> bool:
    """Whether a fused activation's bound lies half-way between two stored values, so that either is right."""
    if not (call.get("activation") and plan.output.quant):
        return False
    steps = np.array(ACTIVATIONS[call["activation"]]) / float(plan.output.quant.scale)
    return bool((np.abs(steps[np.isfinite(steps)] % 1 - 0.5) < 1e-3).any())


def lawful_call(call: Call) -> Call | None:
    """The call, if the laws apply to it, or with its accumulators brought into the range where they do; or else None.

    They do not apply from floats to floats, to operators with several outputs, where wrapping is asked for, and where
    an int32 sum, left shift or addition of the zero point overflows, as it does in every real runtime.
    """
    plan = call.plan()
    is_all_floats = plan.entry.source.is_float and plan.output.dtype.kind == "f"
    if is_all_floats or len(plan.outputs) > 1 or call.get("policy") == "wrap":
        return None
    if cases_of(call.operator).meant_constant(call) or _has_a_tie_for_a_bound(call, plan):
        return None
    factor = _rescale_factor(plan)
    if factor is None:
        return call
    bias = call.get("bias")
    room = _largest_safe_sum(plan, factor) - (0 if bias is None else int(np.abs(bias.astype(INT64)).max()))
    if isinstance(plan.parameters, Stage):
        acc = call["acc"].clip(max(-int(room), INT32_MIN), int(room))
        return call.replace(acc=acc) if room >= 0 else None
    sums = accumulators(call if bias is None else call.replace(bias=None))
    return call if np.abs(sums.astype(INT64)).max() <= room else None
