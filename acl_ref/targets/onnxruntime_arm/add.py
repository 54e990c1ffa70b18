"""QLinearAdd on AArch64: in fixed point, unless a scale is far from the output's. Every loop takes (a, b)."""

import math

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import zero_point
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ..common.sequences import centred, real_value
from ..onnxruntime.common import round_and_saturate

_MULTIPLIER_BITS = 22
_LEAST_RATIO, _RATIO_LIMIT = 2.0**-14, 2.0**8  # of an input's scale to the output's, for the fixed-point kernel
_MOST_SHIFT = 31


def in_fixed_point(p: PairQuants, a_multiplier: int, b_multiplier: int, shift: int) -> Kernel:
    """The kernel that weights both centred inputs by integers, and shifts their sum with ties away from zero."""

    def element(a: Array, b: Array) -> Array:
        total = scalar.multiply_add(scalar.multiply(centred(a, p.a), a_multiplier), centred(b, p.b), b_multiplier)
        return scalar.add_saturate(scalar.rounding_shift(total, shift), zero_point(p.out), p.out.data_type.dtype)

    parameters = {"a_multiplier": a_multiplier, "b_multiplier": b_multiplier, "shift": shift}
    citation = "mlas/lib/qladd.cpp: MlasQLinearAddKernelHelper"
    return Kernel("fixed-point add", citation, element, lanes=1, parameters=parameters)


def in_floats(p: PairQuants) -> Kernel:
    """The kernel that adds the real values in float32, and divides by the output's scale."""

    def element(a: Array, b: Array) -> Array:
        total = scalar.fma(real_value(b, zero_point(p.b), p.b.scale), scalar.to_float(centred(a, p.a)), p.a.scale)
        steps = scalar.add(scalar.divide(total, p.out.scale), np.float32(zero_point(p.out)))
        return round_and_saturate(steps, p.out.data_type.dtype)

    return Kernel("float32 add", "mlas/lib/qladd.cpp: MlasQLinearAddKernelRawHelper", element, lanes=1)


def add(p: PairQuants) -> Kernel:
    """Choose the kernel. One shift serves both multipliers, and gives the larger of them 22 bits."""
    ratios = float(p.a.scale / p.out.scale), float(p.b.scale / p.out.scale)
    if min(ratios) < _LEAST_RATIO or max(ratios) >= _RATIO_LIMIT:
        return in_floats(p)
    shift = _MULTIPLIER_BITS - math.frexp(max(ratios))[1]
    a_multiplier, b_multiplier = (round(ratio * 2**shift) for ratio in ratios)
    if shift > _MOST_SHIFT or max(a_multiplier, b_multiplier) == 2**_MULTIPLIER_BITS:
        return in_floats(p)
    return in_fixed_point(p, a_multiplier, b_multiplier, shift)
