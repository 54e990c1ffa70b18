"""What each instruction would give in unlimited precision, so that a trace can mark where it gave something else."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from .. import neon, scalar
from ..kernels.pooling import square_root
from ..steps import Function, implementation

WRAPPED, SATURATED, CLAMPED, ROUNDED = "wrapped", "saturated", "clamped", "rounded"


class Meaning(NamedTuple):
    operands: int  # how many of the step's arguments are values
    ideal: Callable[..., Any]
    out_of_range: str = SATURATED


def _scaled_down(v: Fraction, shift: Fraction) -> Fraction:
    return v / 2 ** int(shift)  # type: ignore[no-any-return]


_SAME = Meaning(1, lambda v: v)
_MULTIPLY_ADD = Meaning(3, lambda total, a, b: total + a * b, WRAPPED)
_BY_STEP: dict[Function, Meaning] = {
    neon.vadd: Meaning(2, lambda a, b: a + b, WRAPPED),
    neon.vsub: Meaning(2, lambda a, b: a - b, WRAPPED),
    neon.vmul: Meaning(2, lambda a, b: a * b, WRAPPED),
    neon.vmla: _MULTIPLY_ADD,
    neon.vfma: _MULTIPLY_ADD,
    neon.vshl: Meaning(2, lambda v, shift: v * 2 ** int(shift), WRAPPED),
    neon.vclamp: Meaning(3, lambda v, low, high: v, CLAMPED),
    neon.vmovn: Meaning(1, lambda v: v, WRAPPED),
    neon.vmovl: Meaning(1, lambda v: v, WRAPPED),
    neon.vqadd_narrow: Meaning(2, lambda v, offset: v + offset),
    scalar.divide: Meaning(2, lambda a, b: a / b if b else math.nan),
    scalar.multiply_high: Meaning(3, lambda a, b, left: a * 2 ** int(left) * b / 2**31, WRAPPED),
    square_root: Meaning(1, math.sqrt),
    **dict.fromkeys((neon.vshr, neon.vrshr, neon.vrshr_away, neon.vqrshrn), Meaning(2, _scaled_down)),
    **dict.fromkeys((neon.vqdmulh, neon.vqrdmulh), Meaning(2, lambda a, b: a * b / 2**31)),
    **dict.fromkeys((neon.vqmovn, neon.vqmovun, neon.vcvt_float, neon.vcvt, neon.vcvtn, neon.vcvta), _SAME),
    scalar.round_by_half: _SAME,
}
MEANINGS = {implementation(step): meaning for step, meaning in _BY_STEP.items()}
