"""ACL 53.2's fixed-point stage. Its shift rounds ties up, and for 8-bit output its product is not rounded at all."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType
from ...hooks import alias, standing_for
from ...kernel import Kernel
from ...multiplier import PerChannel, left_and_right
from ...parameters.stage import FIXED_POINT, Stage
from ...simd import vadd, vclamp, vqdmulh, vqmovn, vqrdmulh, vrshr, vshl
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON_53
from ..neon import output_stage as neon
from ..neon.output_stage import rescale
from ..target import Entry

high_multiply_down = alias("high_multiply_down", vqdmulh, "int32 a * b / 2**31, rounded down, saturated.")


def add_half_and_shift(s: Array, shift: PerChannel) -> Array:
    """Shift right with ties up, as the leftover loop does it. Unlike in the lanes, adding the half can wrap."""
    half = (shift > 0) << (shift - (shift > 0))
    return scalar.shift_right(scalar.add(s, half if isinstance(half, int) else half.astype(s.dtype)), shift)


@standing_for(rescale)
def rescale_once(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """v * multiplier / 2**31 / 2**shift. Only a shift to the right rounds, so without one the result is floored."""
    left, right = left_and_right(shift)
    v = vqdmulh(v if left is None else vshl(v, left), multiplier)
    return v if right is None else vrshr(v, right)


@standing_for(rescale)
def scalar_rescale_once(s: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """`rescale_once` as the leftover loop does it."""
    left, right = left_and_right(shift)
    s = high_multiply_down(s if left is None else scalar.shift_left(s, left), multiplier)
    return s if right is None else add_half_and_shift(s, right)


def fixed_point(narrow: Narrow, p: Stage) -> Kernel:
    """Build the 8-bit kernel of the stage `p`: rescale each accumulator, add the zero point, saturate, and clamp.

    The vector lanes saturate with the instruction `narrow`, and the leftover loop in scalar code.
    """

    def body(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        v = rescale_once(acc, multiplier, shift)
        v = narrow(vadd(v, p.offset) if p.offset else v, p.dtype)
        return vclamp(v, *p.bounds) if p.bounds else v

    def leftover(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        s = scalar_rescale_once(acc, multiplier, shift)
        s = scalar.saturate(scalar.add(s, p.offset) if p.offset else s, p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "NEAsymm.h: finalize_quantization"
    monotonic = p.cannot_wrap and _half_always_fits(p)
    return Kernel("fixed-point stage", citation, body, leftover, constants=p.constants, monotonic=monotonic)


def _half_always_fits(p: Stage) -> bool:
    """Whether the leftover loop's added half can never wrap. The high product is at most the multiplier."""
    return bool(np.all(np.abs(p.multiplier, dtype=float) + np.ldexp(0.5, p.shift) < 2**31))


@standing_for(rescale)
def rescale_ties_up(v: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """v * multiplier / 2**31 / 2**shift, rounded twice, with ties up both times."""
    left, right = left_and_right(shift)
    v = vqrdmulh(v if left is None else vshl(v, left), multiplier)
    return v if right is None else vrshr(v, right)


@standing_for(rescale)
def rescale_in_64_bits(s: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """`rescale_ties_up` with a 64-bit product, as the leftover loop of the 16-bit stage has it."""
    left, right = left_and_right(shift)
    s = scalar.multiply_high(s, multiplier, 0 if left is None else left)
    return s if right is None else add_half_and_shift(s, right)


def fixed_point_16(p: Stage) -> Kernel:
    """The fixed-point stage to QSYMM16, which has eight lanes and still rounds twice."""

    def body(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        v = vqmovn(rescale_ties_up(acc, multiplier, shift), p.dtype)
        return vclamp(v, *p.bounds) if p.bounds else v

    def leftover(acc: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
        s = scalar.saturate(rescale_in_64_bits(acc, multiplier, shift), p.dtype)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "NESymm.h: finalize_quantization_int16"
    return Kernel("fixed-point stage", citation, body, leftover, lanes=8, constants=p.constants)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `output_stage`: a kernel for each pair of data types that the target has."""
    yield from neon.entries()
    for out in BYTE_TYPES:
        yield Entry(DataType.S32, out, partial(fixed_point, narrow_to(out)), NEON_53, FIXED_POINT)
    yield Entry(DataType.S32, DataType.QSYMM16, fixed_point_16, NEON_53, FIXED_POINT)
