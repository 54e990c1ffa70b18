"""Mistakes of rounding and precision, which put an output off by a step."""

import numpy as np

from ... import scalar
from ...checks import FLOAT16, FLOAT64, Array, Dtype
from ...multiplier import layer_scale
from ...steps import implementation
from ...targets.common.sequences import ONE, Rounding, vround_then_offset, vtimes_reciprocal
from .. import roundings
from ..calls import Call
from ..roundings import AWAY, EVEN, FLOOR, UP, ZERO, under_rule
from ..tolerance import bound_of, float_sum
from ..variants import Catalogue, Variant, swap

MISTAKES = Catalogue()
ALWAYS_MULTIPLYING = Variant({scalar.divide: lambda s, divisor: s * (ONE / divisor)})
ALWAYS_DIVIDING = Variant({vtimes_reciprocal: implementation(scalar.divide)})

_HALF_ROUNDOFF, _HALF_STEP, _HALF_MAX = 2.0**-11, 2.0**-24, 65504


@MISTAKES.add(
    "single-rounding",
    "The exact product is rounded once, where ACL rounds twice.",
    "Round twice. In the fixed-point stage: the high multiply with ties up, then the shift with ties away from zero.",
)
def single_rounding(call: Call) -> list[Variant]:
    return [roundings.rescale_once(UP), roundings.rescale_once(AWAY)]


@MISTAKES.add(
    "ties-to-even",
    "Halves round to the even neighbour (rint, nearbyint, np.round), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def ties_to_even(call: Call) -> list[Variant]:
    return under_rule(EVEN)


@MISTAKES.add(
    "float32-rescale",
    "The result is rescaled in float32 and rounded once.",
    "Use the kernel's integer multiplier and shift, or its folded scale and offset.",
)
def float32_rescale(call: Call) -> list[Variant]:
    # A back end derives its float from the scales, so it need not be the one nearest to a given integer multiplier.
    beside = [] if call.get("multiplier") is None else [(EVEN, FLOOR), (EVEN, UP)]
    return [roundings.rescale_in_float32(*rules) for rules in [(EVEN, EVEN), (AWAY, EVEN), *beside]]


@MISTAKES.add(
    "offset-before-rounding",
    "The zero point is added before rounding, so an odd one moves ties to the other side.",
    "Round x / scale to an integer first, and then add the zero point.",
)
def offset_before_rounding(call: Call) -> list[Variant]:
    return [OFFSET_FIRST]


def _offset_then_round(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    return scalar.saturate(rounding(steps + np.float32(offset)), dtype)


OFFSET_FIRST = Variant({vround_then_offset: _offset_then_round})


@MISTAKES.add(
    "reciprocal-multiply",
    "Values are multiplied by 1 / scale, where the kernel divides. That can change the last bit, and so a tie.",
    "Divide in Neon's leftover loop and everywhere on OpenCL.",
)
def reciprocal_multiply(call: Call) -> list[Variant]:
    return [ALWAYS_MULTIPLYING]


@MISTAKES.add(
    "division",
    "Values are divided by the scale, where the kernel multiplies by its float32 reciprocal.",
    "Multiply by 1.0f / scale in Neon's whole vectors.",
)
def division(call: Call) -> list[Variant]:
    return [ALWAYS_DIVIDING]


@MISTAKES.add(
    "multiplier-precision",
    "The layer's multiplier is computed in float64, as TFLite does, where ACL computes it in float32.",
    "Compute input scale * weight scale / output scale in float32.",
)
def multiplier_precision(call: Call) -> list[Variant]:
    return [
        *swap(layer_scale, lambda x, weights, out: np.asarray(np.float64(x) * weights / out)),
        *swap(layer_scale, lambda x, weights, out: np.asarray((x * weights).astype(FLOAT64) / out)),
    ]


@MISTAKES.add(
    "ties-away",
    "Halves round away from zero (C's round, TFLite), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def ties_away(call: Call) -> list[Variant]:
    return under_rule(AWAY)


@MISTAKES.add(
    "ties-up",
    "Halves round up (add a half, then shift or floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule. In the fixed-point stage, take 1 from negative values before the shift.",
)
def ties_up(call: Call) -> list[Variant]:
    return under_rule(UP)


@MISTAKES.add(
    "truncation",
    "A fraction is dropped, by a plain shift, a cast or an integer division, where the kernel rounds another way.",
    "Round as the kernel does. A shift floors; a cast and C's division go toward zero.",
)
def truncation(call: Call) -> list[Variant]:
    return under_rule(FLOOR) + under_rule(ZERO)


@MISTAKES.add(
    "half-precision-sum",
    "The sum is kept in half precision, as ACL's F16 kernels keep it. From 2048 on, adding 1 changes nothing.",
    "Sum in float32, and round to half precision once.",
)
def half_precision_sum(call: Call) -> list[Variant]:
    def edit(output: Array, actual: Array) -> Array:
        plan = call.plan()
        if (found := float_sum(call, plan)) is None or actual.shape != output.shape:
            return output
        value, magnitude = found.value.astype(FLOAT64), found.magnitude.astype(FLOAT64)
        terms = np.maximum(found.roundings, 1)
        # Roundings to either side mostly cancel. But terms of one sign stop counting once the sum dwarfs them.
        error = 3 * _HALF_ROUNDOFF * (np.sqrt(terms) * np.abs(value) + magnitude) + terms * _HALF_STEP
        stalled = np.where(np.abs(value) > magnitude / 2, value * np.minimum(1024 / terms, 1), value)
        bound = bound_of(plan, np.minimum(value, stalled) - error, np.maximum(value, stalled) + error)
        overflowed = ~np.isfinite(actual) & (magnitude > _HALF_MAX)
        return np.where(
            (bound.excludes(actual) & ~overflowed) | (actual != actual.astype(FLOAT16)) & ~overflowed, output, actual
        )

    return [Variant(edits=(edit,))] if call.source.dtype == FLOAT16 and call.definition.float_sum else []
