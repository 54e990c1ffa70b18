"""To real values and back, as the library's kernels do around a float32 operation."""

from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import Quant, zero_point
from ...simd import vcvt_float, vcvtn, vmul, vsub
from ..common.exponentials import MultiplyAdd
from ..common.sequences import Rounding, round_then_offset, vround_then_offset, vtimes_reciprocal


class Architecture(NamedTuple):
    """The instructions that the library's one source compiles to, where AArch64 and Armv7 differ."""

    vround: Rounding  # how lanes convert floats to integers
    round: Rounding  # and how a leftover loop does, where it follows them
    multiply_add: MultiplyAdd  # what the compiler makes of a scalar total + a * b


AARCH64 = Architecture(vcvtn, scalar.round_even, scalar.fma)


def vdequantize(v: Array, quant: Quant) -> Array:
    """Dequantize vector lanes (NEAsymm.h: vdequantize). The difference is exact, so only the product rounds."""
    v, offset = vcvt_float(v), zero_point(quant)
    return vmul(vsub(v, np.float32(offset)) if offset else v, quant.scale)


def vquantize(v: Array, quant: Quant, rounding: Rounding) -> Array:
    """Quantize vector lanes (NEAsymm.h: vquantize): multiply by 1 / scale, round, and add the zero point."""
    steps = vtimes_reciprocal(v, quant.scale)
    return vround_then_offset(steps, zero_point(quant), quant.data_type.dtype, rounding)


def quantize(s: Array, quant: Quant, rounding: Rounding = scalar.round_away) -> Array:
    """Quantize in scalar code (QuantizationInfo.h: quantize_qasymm8): divide, round, and add the zero point."""
    steps = scalar.divide(s, quant.scale)
    return round_then_offset(steps, zero_point(quant), quant.data_type.dtype, rounding)
