"""C and OpenCL arithmetic, for leftover loops and GPU kernels. Each function works on many elements at once.

Where C computes what a Neon instruction does, the function is `simd`'s under C's name, so that a trace shows which loop
ran. As there, operands are NumPy arrays of the type that each docstring names, and are not checked.
"""

import math

import numpy as np

from . import simd
from .checks import INT32, INT64, Array, Value
from .hooks import WRAPPED, alias, implementation, instruction

add = alias("add", simd.vadd, "a + b. Integers wrap.")
subtract = alias("subtract", simd.vsub, "a - b. Integers wrap.")
multiply = alias("multiply", simd.vmul, "a * b. Integers wrap.")
multiply_add = alias("multiply_add", simd.vmla, "total + a * b. Floats round twice.")
fma = alias("fma", simd.vfma, "total + a * b in float32, rounded once.")
shift_left = alias("shift_left", simd.vshl, "s << shift, wrapping.")
shift_right = alias("shift_right", simd.vshr, "s >> shift, which rounds down.")
rounding_shift = alias("rounding_shift", simd.vrshr_away, "int16 or int32 s / 2**shift, ties away from zero.")
rounding_shift_up = alias("rounding_shift_up", simd.vrshr, "s / 2**shift, ties up.")
shift_saturate = alias("shift_saturate", simd.vqrshrn, "s / 2**shift, ties up, saturated to a type.")
doubling_high_multiply = alias(
    "doubling_high_multiply", simd.vqrdmulh, "a * b / 2**31 for int32, or / 2**15 for int16, ties up, saturated."
)
clamp = alias("clamp", simd.vclamp, "min(max(s, low), high).")
to_float = alias("to_float", simd.vcvt_float, "A cast to float32 or float16, ties to even.")
widen = alias("widen", simd.vmovl, "A cast to a wider integer type.")
wrap = alias("wrap", simd.vmovn, "A cast to another integer type, which keeps the low bits.")
saturate = alias("saturate", simd.vqmovn, "To another integer type, clamped to its range: OpenCL's convert_*_sat.")
add_saturate = alias("add_saturate", simd.vqadd_narrow, "int32 s + offset, saturated to a type.")
truncate = alias("truncate", simd.vcvt, "float32 to integer, toward zero, saturated. NaN gives 0.")
round_even = alias("round_even", simd.vcvtn, "float32 to int32, ties to even: nearbyint, or convert_int_rte.")
round_away = alias("round_away", simd.vcvta, "float32 to int32, ties away from zero: lround.")


@instruction(lambda a, b: a / b if b else math.nan)
def divide(a: Value, b: Value) -> Array:
    """a / b for floats, correctly rounded."""
    return np.asarray(np.divide(a, b))


@instruction(lambda s: math.sqrt(s) if s >= 0 else math.nan)
def square_root(s: Array) -> Array:
    """The square root of floats, correctly rounded."""
    return np.asarray(np.sqrt(s))


@instruction(lambda s: s)
def round_by_half(s: Array) -> Array:
    """Round float32 to int32 as `(int)(s + copysign(0.5, s))` does.

    This differs from `round_away` in that the sum is itself rounded, so that 0.49999997 gives 1.
    """
    return implementation(truncate)(s + simd.with_sign_of(s, 0.5))


@instruction(lambda a, b, left: a * 2**left * b / 2**31, WRAPPED)
def multiply_high(a: Array, b: Value, left: simd.Shift) -> Array:
    """a * 2**left * b / 2**31, computed in 64 bits and rounded with ties up. The result wraps to int32."""
    product = a.astype(INT64) * (np.int32(1) << left) * np.asarray(b, INT64)
    return np.asarray((product + 2**30) >> 31).astype(INT32)
