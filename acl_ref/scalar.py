"""C and OpenCL arithmetic, for leftover loops and GPU kernels. Each function works on many elements at once.

Where C computes what a Neon instruction does, this is that instruction under C's name.
"""

from typing import Any

import numpy as np

from . import neon
from .checks import Array
from .steps import alias, implementation, step

add = alias("add", neon.vadd)
multiply = alias("multiply", neon.vmul)
fma = alias("fma", neon.vfma)
shift_right = alias("shift_right", neon.vshr)
rounding_shift = alias("rounding_shift", neon.vrshr_away)
clamp = alias("clamp", neon.vclamp)
to_float = alias("to_float", neon.vcvt_float)
widen = alias("widen", neon.vmovl)
wrap = alias("wrap", neon.vmovn)
saturate = alias("saturate", neon.vqmovn)  # convert_*_sat
add_saturate = alias("add_saturate", neon.vqadd_narrow)
truncate = alias("truncate", neon.vcvt)
round_even = alias("round_even", neon.vcvtn)  # convert_int_rte
round_away = alias("round_away", neon.vcvta)  # lround


@step
def divide(a: Any, b: Any) -> Array:
    """a / b, correctly rounded."""
    result: Array = a / b
    return result


@step
def round_by_half(s: Array) -> Array:
    """Add 0.5 toward the sign and truncate. Unlike round_away the sum rounds, so 0.49999997 gives 1."""
    return implementation(neon.vcvt)(neon.with_sign_of(s, neon.HALF) + s)


@step
def multiply_high(a: Array, b: Any, left: Any) -> Array:
    """a * 2**left * b / 2**31 in 64 bits, ties up, cut to int32. Unlike vqrdmulh it never saturates."""
    wide = a.astype(np.int64) * (np.int32(1) << left) * b
    result: Array = ((wide + (1 << 30)) >> 31).astype(np.int32)
    return result
