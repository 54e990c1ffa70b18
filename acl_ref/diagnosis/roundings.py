"""Replacements for the kernels' rounding instructions, under any rounding rule."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .. import scalar, simd
from ..checks import INT32, Array, Dtype, Value
from ..hooks import Function, implementation
from ..multiplier import PerChannel
from ..targets.litert.fully_connected import round_double
from ..targets.litert.resize2d import rounding_shift_64
from ..targets.neon import output_stage
from ..targets.neon.pool2d import truncated_average
from ..targets.onnxruntime.resize2d import shift_toward_zero
from ..targets.opencl.mean import integer_divide
from .variants import Variant

# Rules that round to the nearest integer, and differ only at ties.
EVEN, ODD, UP, DOWN = "ties to even", "ties to odd", "ties up", "ties down"
AWAY, INWARD = "ties away", "ties toward zero"
# Rules that treat every fraction alike.
FLOOR, CEILING, ZERO = "floor", "ceiling", "toward zero"
# Rules that lie half way between dropping the fraction and rounding to nearest.
QUARTER, QUARTER_AWAY = "a quarter is added", "a quarter is added to the magnitude"
# Rules that drop a half and spoil any other fraction. No kernel has them: they test whether other fractions occur.
HALVES_DOWN, HALVES_INWARD = "only halves, which go down", "only halves, which go toward zero"

_OPPOSITE_TIES = {EVEN: ODD, UP: DOWN, DOWN: UP, AWAY: INWARD, INWARD: AWAY}  # each takes every tie the other way
_MIRRORED = {DOWN: UP, CEILING: FLOOR}  # each rounds as the other does on negated values
# Each of these rounds the magnitude by the other, and keeps the sign.
_OF_MAGNITUDE = {INWARD: DOWN, QUARTER_AWAY: QUARTER, HALVES_INWARD: HALVES_DOWN}
_SPOILT = 2  # steps above the floor, where no rounding leads

ByRule = Callable[[str], Variant]  # makes the variant that rounds at some place in a kernel by the given rule


def quotient(rule: str, numerator: Array, denominator: int | Array) -> Array:
    """Divide integers by a positive integer exactly, round by `rule`, and cut the result to int32."""
    wide = numerator.astype(np.int64)
    if rule in _MIRRORED:
        return -quotient(_MIRRORED[rule], -wide, denominator)
    if rule in _OF_MAGNITUDE:
        return np.sign(wide).astype(np.int32) * quotient(_OF_MAGNITUDE[rule], np.abs(wide), denominator)
    if rule == ZERO:
        wide = wide + (wide < 0) * (denominator - 1)
    elif rule == QUARTER:
        wide = wide + denominator // 4
    elif rule == HALVES_DOWN:
        wide = wide + (2 * wide % denominator != 0) * _SPOILT * np.int64(denominator)
    elif rule != FLOOR:
        # Half the denominator takes ties up, and one less takes them down. An odd denominator has no ties.
        if rule in (EVEN, ODD):
            goes_down = (wide // denominator) & 1 == (rule == ODD)  # the lower neighbour has the wanted parity
        else:
            goes_down = wide < 0 if rule == AWAY else False
        wide = wide + (denominator // 2 - (goes_down & (denominator % 2 == 0)))
    return np.asarray(wide // denominator).astype(np.int32)


def _power_of_two(shift: Value) -> Array:
    """2**shift in int64."""
    return np.asarray(np.int64(1) << np.asarray(shift, np.int64))


_WITHOUT_TIE_CASES: dict[str, Callable[[Array], Array]] = {  # the rules for floats that need no test for a tie
    EVEN: np.rint,
    ZERO: np.trunc,
    FLOOR: np.floor,
    CEILING: np.ceil,
    QUARTER: lambda v: np.floor(v + 0.25),
    HALVES_DOWN: lambda v: np.floor(v) + (v % 0.5 != 0) * v.dtype.type(_SPOILT),
}


def _whole_floats(rule: str, v: Array) -> Array:
    """Round floats to whole numbers by `rule`."""
    if rule in _OF_MAGNITUDE:
        return np.asarray(np.copysign(_whole_floats(_OF_MAGNITUDE[rule], np.abs(v)), v))
    if rule in _WITHOUT_TIE_CASES:
        return _WITHOUT_TIE_CASES[rule](v)
    nearest = np.rint(v)
    other = 2 * v - nearest  # at a tie, this is the odd neighbour
    prefers_other = {ODD: True, UP: other > nearest, DOWN: other < nearest, AWAY: np.abs(other) > np.abs(nearest)}[rule]
    return np.where((np.abs(v - nearest) == 0.5) & prefers_other, other, nearest)


def _float_rounding(rule: str) -> Callable[..., Array]:
    """A conversion from floats to an integer type that rounds by `rule`, and saturates as Neon's does."""

    def rounded(v: Array, dtype: Dtype = INT32) -> Array:
        return implementation(simd.vcvt)(_whole_floats(rule, v), dtype)

    return rounded


def _for_rescale(replacement: Function) -> Variant:
    """The variant that runs `replacement` in the place of the fixed-point rescale."""
    return Variant({output_stage.rescale: replacement})


def rescale_once(rule: str) -> Variant:
    """The variant whose fixed-point rescale rounds the exact 64-bit product once, by `rule`."""

    def rescale(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        return quotient(rule, v.astype(np.int64) * multiplier, _power_of_two(np.add(shift, 31)))

    return _for_rescale(rescale)


def rescale_in_float32(rule: str, multiplier_rule: str = EVEN) -> Variant:
    """The variant whose fixed-point rescale is one float32 product, rounded by `rule`.

    The float multiplier is the nearest to the integer's value or, with FLOOR or UP, the one below or above it.
    """

    def rescale(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        exact = multiplier * 0.5 ** np.add(shift, 31)
        real = np.asarray(exact, np.float32)
        if multiplier_rule != EVEN:
            side = np.float32(-np.inf if multiplier_rule == FLOOR else np.inf)
            real = np.where((exact - real) * np.sign(side) > 0, np.nextafter(real, side), real)
        return _float_rounding(rule)(v.astype(np.float32) * real)

    return _for_rescale(rescale)


def rescale_with(change: Callable[[PerChannel, PerChannel], tuple[PerChannel, PerChannel]]) -> Variant:
    """The variant whose fixed-point rescale uses `change(multiplier, shift)` in the place of those two."""
    return _for_rescale(lambda v, *parameters: implementation(output_stage.rescale)(v, *change(*parameters)))


def _high_multiply(rule: str) -> Variant:
    """The variant that rounds by `rule` where the kernel takes the high half of a doubled product."""

    def multiply(a: Array, b: Value, left: Value = 0) -> Array:
        return quotient(rule, a.astype(np.int64) * _power_of_two(left) * b, 2**31)

    # Dropping the fraction here, before a shift that rounds, is the same as rounding once.
    controls = (rescale_once(UP), rescale_once(AWAY)) if rule in (FLOOR, ZERO) else ()
    return Variant({simd.vqrdmulh: multiply, scalar.multiply_high: multiply}, controls=controls)


def _shifts(instructions: tuple[Function, ...], rule: str) -> Variant:
    """The variant that rounds by `rule` in these right shifts."""

    def shifted(v: Array, shift: Value) -> Array:
        return quotient(rule, v, _power_of_two(shift)).astype(v.dtype)

    return Variant(dict.fromkeys(instructions, shifted))


_shift_with_ties_away = partial(_shifts, (simd.vrshr_away, rounding_shift_64))
_shift_with_ties_up = partial(_shifts, (simd.vrshr,))
_truncating_shift = partial(_shifts, (simd.vshr, shift_toward_zero))


def _multiply_and_shift(rule: str) -> Variant:
    """The variant in which both roundings of the fixed-point rescale follow `rule`. It counts as one change."""
    return replace(_high_multiply(rule) & _shift_with_ties_away(rule), changes=1)


def _once_by_another_rule(rule: str) -> Variant:
    """Like `rescale_once`, but it counts only where `single-rounding`, whose ties go up, gives another output."""
    return replace(rescale_once(rule), changes=2).unless(rescale_once(UP))


def float_to_integer(rule: str) -> Variant:
    """The variant that rounds by `rule` in every conversion from a float to an integer."""
    conversions = simd.vcvtn, simd.vcvta, simd.vcvt, scalar.round_by_half, round_double
    return Variant(dict.fromkeys(conversions, _float_rounding(rule)))


def instead_of_truncating(rule: str) -> list[Variant]:
    """The variants that round by `rule` in an instruction that drops the fraction."""
    exact_average = Variant(dict.fromkeys((truncated_average, integer_divide), partial(quotient, rule)), changes=2)
    return [_truncating_shift(rule), Variant({simd.vcvt: _float_rounding(rule)}), exact_average]


def with_rule(rule: str, *places: ByRule) -> list[Variant]:
    """A variant for each place at which a kernel may round by `rule`.

    A tie rule has only acted if a tie occurs, so its control is the same variant with the opposite rule.
    """
    variants = [place(rule) for place in places]
    if rule not in _OPPOSITE_TIES:
        return variants
    opposites = [place(_OPPOSITE_TIES[rule]) for place in places]
    return [variant.unless(*variant.controls, other) for variant, other in zip(variants, opposites, strict=True)]


def under_rule(rule: str) -> list[Variant]:
    """List each way in which a back end could apply `rule` to an instruction that the kernels share."""
    of_rescale: dict[str, list[ByRule]] = {  # left out: what the kernel does anyway, and `single-rounding`
        UP: [_shift_with_ties_away],
        AWAY: [_high_multiply],
        FLOOR: [_multiply_and_shift, _high_multiply, _shift_with_ties_away],
    }
    places = of_rescale.get(rule, [_once_by_another_rule, _multiply_and_shift, _high_multiply, _shift_with_ties_away])
    if rule != UP:
        places.append(_shift_with_ties_up)
    if rule in (ZERO, FLOOR):  # a kernel that floors may be mistaken for one that goes toward zero, and the reverse
        places.append(_truncating_shift)
    return with_rule(rule, *places, float_to_integer)
