"""Replacements for the kernels' rounding steps, under any rounding rule."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .. import neon, scalar
from ..checks import INT32, UINT32, Array, Dtype, Value
from ..hooks import Function, implementation
from ..multiplier import PerChannel
from ..targets.neon import output_stage
from ..targets.neon.pool2d import truncated_average
from .variants import Variant

EVEN, AWAY, UP, FLOOR, ZERO = "ties to even", "ties away", "ties up", "floor", "toward zero"
DOWN, INWARD, CEILING = "ties down", "ties toward zero", "ceiling"
_MIRRORED = {DOWN: UP, CEILING: FLOOR}  # each rounds as the other does on negated values


def quotient(rule: str, numerator: Array, denominator: int | Array) -> Array:
    """An exact division by a positive integer, rounded by `rule`, cut to int32."""
    wide = numerator.astype(np.int64)
    if rule in _MIRRORED:
        return -quotient(_MIRRORED[rule], -wide, denominator)
    if rule == INWARD:
        return np.sign(wide).astype(np.int32) * quotient(DOWN, np.abs(wide), denominator)
    if rule == ZERO:
        wide += (wide < 0) * (denominator - 1)
    elif rule != FLOOR:
        # Half the denominator takes ties up, and one less takes them down. An odd denominator has no ties.
        goes_down = False if rule == UP else wide < 0 if rule == AWAY else (wide // denominator) & 1 == 0
        wide += denominator // 2 - (goes_down & (denominator % 2 == 0))
    wide //= denominator
    return wide.astype(np.int32)


def _power(shift: Value) -> Array:
    return np.asarray(np.int64(1) << np.asarray(shift, np.int64))


def _float_rounding(rule: str) -> Callable[..., Array]:
    def rounded(v: Array, dtype: Dtype = INT32) -> Array:
        if rule == AWAY and dtype != UINT32:
            return implementation(neon.vqmovn)(implementation(neon.vcvta)(v), dtype)
        whole = {EVEN: np.rint, ZERO: np.trunc, CEILING: np.ceil}.get(rule, np.floor)(v)
        if rule in (UP, AWAY):  # an unsigned result has no negative ties
            whole += (v - whole >= 0.5).astype(np.float32)
        elif rule in (DOWN, INWARD):
            ties_go_up = (v < 0) & (rule == INWARD)
            whole += ((v > whole + 0.5) | (ties_go_up & (v - whole == 0.5))).astype(np.float32)
        return implementation(neon.vcvt)(whole, dtype)

    return rounded


def _for_rescale(replacement: Function) -> Variant:
    return Variant({output_stage.rescale: replacement})


def rescale_once(rule: str) -> Variant:
    def rescale(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        return quotient(rule, v.astype(np.int64) * multiplier, _power(np.add(shift, 31)))

    return _for_rescale(rescale)


def rescale_in_float32(rule: str, multiplier_rule: str = EVEN) -> Variant:
    """With FLOOR or UP, the float multiplier is the one below or above the integer's value instead of the nearest."""

    def rescale(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        exact = multiplier * 0.5 ** np.add(shift, 31)
        real = np.asarray(exact, np.float32)
        if multiplier_rule != EVEN:
            side = np.float32(-np.inf if multiplier_rule == FLOOR else np.inf)
            real = np.where((exact - real) * np.sign(side) > 0, np.nextafter(real, side), real)
        return _float_rounding(rule)(v.astype(np.float32) * real)

    return _for_rescale(rescale)


def rescale_shifting_the_other_way() -> Variant:
    return _for_rescale(lambda v, multiplier, shift: implementation(output_stage.rescale)(v, multiplier, -shift))


def _high_multiply(rule: str) -> Variant:
    def multiply(a: Array, b: Value, left: Value = 0) -> Array:
        return quotient(rule, a.astype(np.int64) * _power(left) * b, 2**31)

    return Variant({neon.vqrdmulh: multiply, scalar.multiply_high: multiply})


def _shift(rule: str, step: Function) -> Variant:
    return Variant({step: lambda v, shift: quotient(rule, v, _power(shift)).astype(v.dtype)})


def float_to_integer(rule: str) -> Variant:
    return Variant(dict.fromkeys((neon.vcvtn, neon.vcvta, neon.vcvt, scalar.round_by_half), _float_rounding(rule)))


def instead_of_truncating(rule: str) -> list[Variant]:
    exact_average = Variant({truncated_average: partial(quotient, rule)}, changes=2)
    return [_shift(rule, neon.vshr), Variant({neon.vcvt: _float_rounding(rule)}), exact_average]


def under_rule(rule: str) -> list[Variant]:
    """Each way in which a back end could apply `rule` to an instruction that rounds."""
    multiply, shift = _high_multiply(rule), _shift(rule, neon.vrshr_away)
    both = replace(multiply & shift, changes=1)  # one habit, and the likeliest form
    by_rule = {UP: [shift], AWAY: [multiply], FLOOR: [both, multiply, shift]}  # once: single-rounding
    rescales = by_rule.get(rule, [replace(rescale_once(rule), changes=2), both, multiply, shift])
    plain_shift = [_shift(rule, neon.vshr)] if rule == ZERO else []
    return [*rescales, *plain_shift, *[_shift(rule, neon.vrshr)] * (rule != UP), float_to_integer(rule)]
