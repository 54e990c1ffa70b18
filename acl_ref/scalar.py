"""C and OpenCL arithmetic, for leftover loops and GPU kernels. Each function works on many elements at once.

Where C computes what a Neon instruction does, this is that instruction under C's name.
"""

import math

import numpy as np

from . import neon
from .checks import INT32, INT64, Array, Value
from .hooks import WRAPPED, alias, implementation, instruction

add = alias("add", neon.vadd, "a + b. Integers wrap.")
subtract = alias("subtract", neon.vsub, "a - b. Integers wrap.")
multiply = alias("multiply", neon.vmul, "a * b. Integers wrap.")
multiply_add = alias("multiply_add", neon.vmla, "total + a * b. Floats round twice.")
fma = alias("fma", neon.vfma, "total + a * b in float32, rounded once.")
shift_left = alias("shift_left", neon.vshl, "s << shift, wrapping.")
shift_right = alias("shift_right", neon.vshr, "s >> shift, which rounds down.")
rounding_shift = alias("rounding_shift", neon.vrshr_away, "int32 s / 2**shift, ties away from zero.")
rounding_shift_up = alias("rounding_shift_up", neon.vrshr, "s / 2**shift, ties up.")
shift_saturate = alias("shift_saturate", neon.vqrshrn, "s / 2**shift, ties up, saturated to a type.")
doubling_high_multiply = alias("doubling_high_multiply", neon.vqrdmulh, "int32 a * b / 2**31, ties up, saturated.")
clamp = alias("clamp", neon.vclamp, "min(max(s, low), high).")
to_float = alias("to_float", neon.vcvt_float, "A cast to float32 or float16, ties to even.")
widen = alias("widen", neon.vmovl, "A cast to a wider integer type.")
wrap = alias("wrap", neon.vmovn, "A cast to another integer type, which keeps the low bits.")
saturate = alias("saturate", neon.vqmovn, "To another integer type, clamped to its range: OpenCL's convert_*_sat.")
add_saturate = alias("add_saturate", neon.vqadd_narrow, "int32 s + offset, saturated to a type.")
truncate = alias("truncate", neon.vcvt, "float32 to integer, toward zero, saturated. NaN gives 0.")
round_even = alias("round_even", neon.vcvtn, "float32 to int32, ties to even: nearbyint, or convert_int_rte.")
round_away = alias("round_away", neon.vcvta, "float32 to int32, ties away from zero: lround.")


@instruction(lambda a, b: a / b if b else math.nan)
def divide(a: Value, b: Value) -> Array:
    """Correctly rounded."""
    return np.asarray(np.divide(a, b))


@instruction(lambda s: math.sqrt(s))
def square_root(s: Array) -> Array:
    """Correctly rounded."""
    return np.asarray(np.sqrt(s))


@instruction(lambda s: s)
def round_by_half(s: Array) -> Array:
    """Add 0.5 toward the sign and truncate. Unlike round_away the sum rounds, so 0.49999997 gives 1."""
    return implementation(truncate)(s + neon.with_sign_of(s, 0.5))


@instruction(lambda a, b, left: a * 2**left * b / 2**31, WRAPPED)
def multiply_high(a: Array, b: Value, left: neon.Shift) -> Array:
    """In 64 bits, ties up, and cut to int32. Unlike vqrdmulh it never saturates."""
    product = a.astype(INT64) * (np.int32(1) << left) * np.asarray(b, INT64)
    return np.asarray((product + 2**30) >> 31).astype(INT32)
