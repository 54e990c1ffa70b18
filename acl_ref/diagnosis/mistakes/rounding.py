"""Mistakes of rounding and precision, which put an output off by a step."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import neon, scalar
from ...call import Call
from ...checks import FLOAT64, Array, Dtype
from ...hooks import Function, implementation
from ...multiplier import layer_scale
from ...targets.common.sequences import ONE, Rounding, vround_then_offset, vtimes_reciprocal
from .. import roundings
from ..roundings import AWAY, CEILING, DOWN, EVEN, FLOOR, INWARD, UP, ZERO, under_rule
from ..variants import Catalogue, Cause, Finder, Variant, swap

MISTAKES = Catalogue()
ALWAYS_MULTIPLYING = Variant({scalar.divide: lambda s, divisor: s * (ONE / divisor)})
ALWAYS_DIVIDING = Variant({vtimes_reciprocal: implementation(scalar.divide)})


def _implementations(*steps: Function) -> set[Function]:
    return {implementation(step) for step in steps}


_TRUNCATING = _implementations(neon.vshr, neon.vcvt)
_TO_NEAREST = _implementations(
    neon.vcvtn, neon.vcvta, neon.vrshr, neon.vrshr_away, neon.vqrshrn, neon.vqrdmulh, scalar.round_by_half
)


def _only_truncates(steps: set[Function]) -> bool:
    return bool(steps & _TRUNCATING) and not steps & _TO_NEAREST


def _tie_rule(name: str, what: str, fix: str) -> Callable[[Finder], Cause]:
    """A kernel that only truncates has no tie rule to get wrong."""
    return MISTAKES.extend(Cause(name, what, fix, occurs_with=lambda steps: not _only_truncates(steps)))


@MISTAKES.add(
    "single-rounding",
    "The exact product is rounded once, where ACL rounds twice.",
    "Round twice. In the fixed-point stage: the high multiply with ties up, then the shift with ties away from zero.",
)
def single_rounding(call: Call) -> list[Variant]:
    as_acl_53 = roundings.rescale_once(UP).named("ties go up", "ACL 53")
    return [as_acl_53, roundings.rescale_once(AWAY).named("ties go away from zero")]


@_tie_rule(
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
    return [replace(roundings.rescale_in_float32(*rules), changes=2) for rules in [(EVEN, EVEN), (AWAY, EVEN), *beside]]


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
    return [ALWAYS_MULTIPLYING.named("everywhere", "XNNPACK")]


@MISTAKES.add(
    "division",
    "Values are divided by the scale, where the kernel multiplies by its float32 reciprocal.",
    "Multiply by 1.0f / scale in Neon's whole vectors.",
)
def division(call: Call) -> list[Variant]:
    return [ALWAYS_DIVIDING.named("in whole vectors too", "ONNX Runtime")]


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


@_tie_rule(
    "ties-away",
    "Halves round away from zero (C's round, TFLite), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def ties_away(call: Call) -> list[Variant]:
    return under_rule(AWAY)


@_tie_rule(
    "ties-up",
    "Halves round up (add a half, then shift or floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule. In the fixed-point stage, take 1 from negative values before the shift.",
)
def ties_up(call: Call) -> list[Variant]:
    return under_rule(UP)


def _unusual(rule: str) -> list[Variant]:
    """Where the data allow a common rule too, that one goes first."""
    return [replace(variant, changes=variant.changes + 2) for variant in under_rule(rule)]


@_tie_rule(
    "ties-down",
    "Halves round down (a test for more than a half, after a floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def ties_down(call: Call) -> list[Variant]:
    return _unusual(DOWN)


@_tie_rule(
    "ties-toward-zero",
    "Halves round toward zero (a test for a magnitude above a half), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each step.",
)
def ties_toward_zero(call: Call) -> list[Variant]:
    return _unusual(INWARD)


@MISTAKES.add(
    "ceiling",
    "Any fraction rounds up (ceil, or adding the divisor less 1), where the kernel rounds another way.",
    "Round as the kernel does: add half of the divisor, not all but 1 of it.",
)
def ceiling(call: Call) -> list[Variant]:
    return _unusual(CEILING)


@MISTAKES.add(
    "truncation",
    "A fraction is dropped, by a plain shift, a cast or an integer division, where the kernel rounds another way.",
    "Round as the kernel does. A shift floors; a cast and C's division go toward zero.",
)
def truncation(call: Call) -> list[Variant]:
    return under_rule(FLOOR) + under_rule(ZERO)


@MISTAKES.extend(
    Cause(
        "rounds-instead-of-truncating",
        "Values are rounded to the nearest integer, where this kernel drops the fraction.",
        "Add no half first. A plain shift floors, and a cast goes toward zero.",
        occurs_with=lambda steps: bool(steps & _TRUNCATING),
    )
)
def rounds_instead_of_truncating(call: Call) -> list[Variant]:
    return [variant for rule in (UP, AWAY, EVEN) for variant in roundings.instead_of_truncating(rule)]
