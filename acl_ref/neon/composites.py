"""Short sequences that kernels often use. These names are acl_ref's own: Neon has no such instructions."""

from __future__ import annotations

from typing import Annotated, Any, TypeAlias

import numpy as np

from ..checks import Array, Dtype
from ..errors import bad_value
from ..hooks import CLAMPED
from .arithmetic import vmax, vmin, vqadd
from .conversions import narrower, vqmovn, vqmovun
from .definition import intrinsic
from .masks import vand
from .operands import FLOATS, SIGNED, UP_TO_32_BITS, Lanes, Operand, ResultType, as_lanes, bits, lane_types, result_type
from .shifts import vrshl, vshr


@intrinsic(UP_TO_32_BITS + FLOATS, lambda v, low, high: v, CLAMPED)
def vclamp(v: Lanes, low: Lanes, high: Lanes) -> Array:
    """Composite: limit each lane to the range from `low` to `high`, with `vmax` and then `vmin`."""
    return vmin(vmax(v, low), high)


def _counts_within_a_lane(name: str, value: object, dtype: Dtype) -> Array:
    """The argument `name` as shift counts in lanes of `dtype`. Raises unless each is from 0 to below their width."""
    counts = as_lanes(name, value.item() if isinstance(value, np.generic) else value, dtype)
    if np.any((counts < 0) | (counts >= bits(dtype))):
        raise bad_value(name, value, f"from 0 to {bits(dtype) - 1} for {dtype} lanes")
    return counts


RightShifts: TypeAlias = Annotated[
    Any, Operand("One count, or one for each lane, from 0 to one less than the lanes' width.", _counts_within_a_lane)
]


@intrinsic(SIGNED, lambda v, shift: v / 2**shift)
def vrshr_away(v: Lanes, shift: RightShifts) -> Array:
    """Composite: shift right, to the nearest integer, with ties away from zero: -5 by 1 gives -3.

    Neon's rounding shift takes ties up. So `vand`, `vshr` and `vqadd` first subtract 1 from the negative lanes, which
    moves their ties down, and then `vrshl` shifts.
    """
    count = -shift  # its sign bit is set unless nothing is shifted, and then nothing may be subtracted
    minus_one_if_negative = vshr(vand(v, count), bits(v.dtype) - 1)
    return vrshl(vqadd(v, minus_one_if_negative), count)


@intrinsic(lane_types("i", 16, 32, 64), lambda v, offset: v + offset)
def vqadd_narrow(v: Lanes, offset: Lanes, dtype: ResultType) -> Array:
    """Composite: v + offset, saturated to the narrower type `dtype`, with `vqadd` and then saturating narrows."""
    dtype = result_type(dtype, narrower(v.dtype, "iu"), v)
    narrow = vqmovn if dtype.kind == "i" else vqmovun
    return narrow(vqadd(v, offset), dtype)
