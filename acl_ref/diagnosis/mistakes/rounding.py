"""Mistakes of rounding and precision, which put an output off by a step."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import scalar, simd
from ...call import Call
from ...checks import FLOAT64, Array, Dtype
from ...hooks import Function, implementation
from ...multiplier import layer_scale
from ...targets.common.sequences import ONE, Rounding, vround_then_offset, vtimes_reciprocal
from ...targets.litert.fully_connected import round_double
from ...targets.onnxruntime.resize2d import shift_toward_zero
from ...targets.opencl.mean import integer_divide
from .. import roundings
from ..roundings import (
    AWAY,
    CEILING,
    DOWN,
    EVEN,
    FLOOR,
    HALVES_DOWN,
    HALVES_INWARD,
    INWARD,
    QUARTER,
    QUARTER_AWAY,
    UP,
    ZERO,
    ByRule,
    under_rule,
    with_rule,
)
from ..variants import NEAR_MISS, ONLY_HALVES, Catalogue, Cause, Finder, Variant

MISTAKES = Catalogue()
ALWAYS_MULTIPLYING = Variant({scalar.divide: lambda s, divisor: s * (ONE / divisor)})
ALWAYS_DIVIDING = Variant({vtimes_reciprocal: implementation(scalar.divide)})


def _implementations(*hookables: Function) -> set[Function]:
    """The plain functions inside these hookable ones, which is how a run records them."""
    return set(map(implementation, hookables))


_TRUNCATING = _implementations(simd.vshr, simd.vcvt, shift_toward_zero, integer_divide)
_TO_NEAREST = _implementations(
    simd.vcvtn, simd.vcvta, simd.vrshr, simd.vrshr_away, simd.vqrshrn, simd.vqrdmulh, scalar.round_by_half, round_double
)


def _has_a_tie_rule(functions_run: set[Function]) -> bool:
    """Whether a kernel that runs these functions has a tie rule to get wrong. One that only truncates has none."""
    return bool(functions_run & _TO_NEAREST) or not functions_run & _TRUNCATING


def ranked(rule: str, variants: list[Variant]) -> list[Variant]:
    """The variants of a rounding rule, with two more `changes` each if the rule is unusual.

    Fits with fewer changes are reported first, so a common rule then comes first where the data allow both.
    """
    is_unusual = rule in (DOWN, INWARD, CEILING)
    return [replace(variant, changes=variant.changes + 2) for variant in variants] if is_unusual else variants


def variants_at(rules: tuple[str, ...], *places: ByRule) -> list[Variant]:
    """The variants that round by one of these rules, at one of these places in a kernel."""
    return [variant for rule in rules for variant in ranked(rule, with_rule(rule, *places))]


def _tie_rule(name: str, what: str, fix: str, rare: bool = False) -> Callable[[Finder], Cause]:
    """A decorator that declares a cause which is a tie rule."""
    return MISTAKES.extend(Cause(name, what, fix, occurs_with=_has_a_tie_rule, rare=rare))


@MISTAKES.add(
    "single-rounding",
    "The exact product is rounded once, where this kernel rounds twice, or keeps fewer bits.",
    "Round twice. In the fixed-point stage: the high multiply with ties up, then the shift with ties away from zero.",
)
def single_rounding(call: Call) -> list[Variant]:
    """The variants whose fixed-point rescale rounds the exact product once: with ties up, or away from zero."""
    ties_go_up = roundings.rescale_once(UP).named("ties go up", "single-rounding builds of TFLite and CMSIS-NN")
    return [ties_go_up, roundings.rescale_once(AWAY).named("ties go away from zero")]


@_tie_rule(
    "ties-to-even",
    "Halves round to the even neighbour (rint, nearbyint, np.round), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each instruction.",
)
def ties_to_even(call: Call) -> list[Variant]:
    """A variant for each place at which a kernel rounds, in which ties go to the even neighbour there."""
    return under_rule(EVEN)


@MISTAKES.add(
    "float32-rescale",
    "The result is rescaled in float32 and rounded once.",
    "Use the kernel's own multipliers, shifts and order of operations, which `explain` shows.",
)
def float32_rescale(call: Call) -> list[Variant]:
    """The variants that replace the fixed-point rescale by one float32 product, with ties to even or away.

    If the call has an integer multiplier, the floats on either side of it are tried too.
    """
    # A back end derives its float from the scales, so it need not be the nearest to a given integer multiplier.
    beside = [] if call.get("multiplier") is None else [(EVEN, FLOOR), (EVEN, UP)]
    return [replace(roundings.rescale_in_float32(*rules), changes=2) for rules in [(EVEN, EVEN), (AWAY, EVEN), *beside]]


@MISTAKES.add(
    "offset-before-rounding",
    "The zero point is added before rounding, so an odd one moves ties to the other side.",
    "Round x / scale to an integer first, and then add the zero point.",
)
def offset_before_rounding(call: Call) -> list[Variant]:
    """The variant whose quantization adds the zero point to x / scale, and rounds after that."""
    return [OFFSET_FIRST]


def _offset_then_round(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    """Add the zero point in float32, round the sum, and saturate it to `dtype`."""
    return scalar.saturate(rounding(steps + np.float32(offset)), dtype)


OFFSET_FIRST = Variant({vround_then_offset: _offset_then_round})


@MISTAKES.add(
    "reciprocal-multiply",
    "Values are multiplied by 1 / scale, where the kernel divides. That can change the last bit, and so a tie.",
    "Divide wherever the kernel does. `explain` shows that for any one element.",
)
def reciprocal_multiply(call: Call) -> list[Variant]:
    """The variant that multiplies by the float32 reciprocal wherever the kernel divides."""
    return [ALWAYS_MULTIPLYING.named("everywhere", "XNNPACK")]


@MISTAKES.add(
    "division",
    "Values are divided by the scale, where the kernel multiplies by its float32 reciprocal.",
    "Multiply by 1.0f / scale wherever the kernel does. `explain` shows that for any one element.",
)
def division(call: Call) -> list[Variant]:
    """The variant that divides wherever the kernel multiplies by a reciprocal."""
    return [ALWAYS_DIVIDING.named("everywhere", "ONNX Runtime")]


@MISTAKES.add(
    "multiplier-precision",
    "The multiplier is worked out from the scales with another precision: float64 for float32, or the reverse.",
    "Derive it as this target does. `kernel_parameters` gives the right multipliers and shifts.",
)
def multiplier_precision(call: Call) -> list[Variant]:
    """The variants that compute a layer's multiplier from its scales in float64, in float32, or partly in each."""
    formulas: dict[str, Function] = {
        "in float64": lambda x, weights, out: np.asarray(np.float64(x) * weights / out),
        "with a float32 product and a float64 quotient": lambda x, weights, out: np.asarray(
            (x * weights).astype(FLOAT64) / out
        ),
        "in float32": implementation(layer_scale),
    }
    return [Variant({layer_scale: formula}).named(f"it is computed {how}") for how, formula in formulas.items()]


@_tie_rule(
    "ties-away",
    "Halves round away from zero (C's round, TFLite), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each instruction.",
)
def ties_away(call: Call) -> list[Variant]:
    """A variant for each place at which a kernel rounds, in which ties go away from zero there."""
    return under_rule(AWAY)


@_tie_rule(
    "ties-up",
    "Halves round up (add a half, then shift or floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule. In the fixed-point stage, take 1 from negative values before the shift.",
)
def ties_up(call: Call) -> list[Variant]:
    """A variant for each place at which a kernel rounds, in which ties go up there."""
    return under_rule(UP)


@_tie_rule(
    "ties-down",
    "Halves round down (a test for more than a half, after a floor), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each instruction.",
    rare=True,
)
def ties_down(call: Call) -> list[Variant]:
    """A variant for each place at which a kernel rounds, in which ties go down there."""
    return ranked(DOWN, under_rule(DOWN))


@_tie_rule(
    "ties-toward-zero",
    "Halves round toward zero (a test for a magnitude above a half), where this kernel rounds them otherwise.",
    "Use the kernel's own tie rule, which `explain` shows for each instruction.",
    rare=True,
)
def ties_toward_zero(call: Call) -> list[Variant]:
    """A variant for each place at which a kernel rounds, in which ties go toward zero there."""
    return ranked(INWARD, under_rule(INWARD))


@MISTAKES.add(
    "ceiling",
    "Any fraction rounds up (ceil, or adding the divisor less 1), where the kernel rounds another way.",
    "Round as the kernel does: add half of the divisor, not all but 1 of it.",
    rare=True,
)
def ceiling(call: Call) -> list[Variant]:
    """A variant for each place at which a kernel rounds, in which every fraction goes up there."""
    return ranked(CEILING, under_rule(CEILING))


@MISTAKES.add(
    "truncation",
    "A fraction is dropped, by a plain shift, a cast or an integer division, where the kernel rounds another way.",
    "Round as the kernel does. A shift floors; a cast and C's division go toward zero.",
)
def truncation(call: Call) -> list[Variant]:
    """Two variants for each place at which a kernel rounds: one that rounds down there, and one toward zero."""
    return under_rule(FLOOR) + under_rule(ZERO)


@MISTAKES.extend(
    Cause(
        "rounds-instead-of-truncating",
        "Values are rounded to the nearest integer, where this kernel drops the fraction.",
        "Add no half first. A plain shift floors, and a cast goes toward zero.",
        occurs_with=lambda functions_run: bool(functions_run & _TRUNCATING),
    )
)
def rounds_instead_of_truncating(call: Call) -> list[Variant]:
    """For each usual tie rule, the variants that round to nearest in a shift, a cast or a division that truncates."""
    return [variant for rule in (UP, AWAY, EVEN) for variant in roundings.instead_of_truncating(rule)]


@MISTAKES.extend(NEAR_MISS)
def rounding_by_a_quarter(call: Call) -> list[Variant]:
    """The variants that add a quarter, and then drop the fraction.

    On data that stay close to ties, they give what `truncation`, `ties-down` and several subtler causes give.
    """
    return under_rule(QUARTER) + under_rule(QUARTER_AWAY)


@MISTAKES.extend(ONLY_HALVES)
def dropping_only_halves(call: Call) -> list[Variant]:
    """The variants that drop a half, and give a wrong result for any other fraction."""
    return under_rule(HALVES_DOWN) + under_rule(HALVES_INWARD)


# The causes that are rounding rules. An operator whose kernels round in places of their own adds variants to each.
RULES = {
    ties_to_even: (EVEN,),
    ties_away: (AWAY,),
    ties_up: (UP,),
    ties_down: (DOWN,),
    ties_toward_zero: (INWARD,),
    ceiling: (CEILING,),
    truncation: (FLOOR, ZERO),
    NEAR_MISS: (QUARTER, QUARTER_AWAY),
    ONLY_HALVES: (HALVES_DOWN, HALVES_INWARD),
}
