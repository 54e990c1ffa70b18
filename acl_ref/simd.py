"""The vector arithmetic that the kernels are written in, under the names of Arm's Neon instructions.

Nothing here checks its operands: an operator has validated its arguments before its kernel runs, and each function is
right for the types that its docstring names. `acl_ref.neon` is the checked instruction set for users, built on this.

Each function takes arrays of any length, where Arm's takes one register, and returns a new array. Operands after the
first may be single numbers. The formula above a function is its exact result, which a trace compares it with.
"""

from functools import cache

import numpy as np

from .checks import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, UINT32, Array, Dtype, Value
from .hooks import CLAMPED, WRAPPED, instruction

Shift = int | Array

_INT16, _UINT16 = np.dtype(np.int16), np.dtype(np.uint16)


@instruction(lambda a, b: a + b, WRAPPED)
def vadd(a: Array, b: Value) -> Array:
    """a + b. Integers wrap."""
    return np.asarray(np.add(a, b))


@instruction(lambda a, b: a - b, WRAPPED)
def vsub(a: Array, b: Value) -> Array:
    """a - b. Integers wrap."""
    return np.asarray(np.subtract(a, b))


@instruction(lambda a, b: a * b, WRAPPED)
def vmul(a: Array, b: Value) -> Array:
    """a * b. Integers wrap."""
    return np.asarray(np.multiply(a, b))


@instruction(lambda total, a, b: total + a * b, WRAPPED)
def vmla(total: Value, a: Array, b: Value) -> Array:
    """total + a * b. Integers wrap. Floats round twice: after the product, and after the sum."""
    return np.asarray(np.multiply(a, b) + total)


@instruction(lambda total, a, b: total + a * b)
def vfma(total: Value, a: Array, b: Value) -> Array:
    """total + a * b in float32, rounded once."""
    product = a.astype(FLOAT64) * np.asarray(b, FLOAT64)  # exact: 24 bits by 24
    return _sum_as_float32(product, np.asarray(total, FLOAT64))


@instruction(lambda v, shift: v * 2**shift, WRAPPED)
def vshl(v: Array, shift: Shift) -> Array:
    """Shift integers left by 0 or more bits. Bits that leave the lane are lost."""
    return np.asarray(v << shift)


@instruction(lambda v, shift: v / 2**shift)
def vshr(v: Array, shift: Shift) -> Array:
    """Shift integers right by 0 or more bits, which rounds down: -7 by 1 gives -4."""
    return np.asarray(v >> shift)


@instruction(lambda v, shift: v / 2**shift)
def vrshr(v: Array, shift: Shift) -> Array:
    """Shift integers right by 0 or more bits, to the nearest integer. Ties go up: -5 by 1 gives -2."""
    # Adding a half first could overflow, so the last bit that is shifted out is added afterwards.
    is_shifted = shift > 0
    last_bit_out = (v >> (shift - is_shifted)) & is_shifted
    return np.asarray((v >> shift) + last_bit_out)


@instruction(lambda v, shift: v / 2**shift)
def vrshr_away(v: Array, shift: Shift) -> Array:
    """Shift int16 or int32 right by less than its width, to the nearest integer. Ties go away: -5 by 1 gives -3."""
    unsigned: Dtype = UINT32 if v.itemsize == 4 else _UINT16
    bits = np.asarray(shift, unsigned)
    magnitude = np.abs(v).view(unsigned)  # unsigned, so that neither 2**31 nor the added half overflows
    rounded = (magnitude + ((1 << bits) >> 1)) >> bits
    return np.asarray(np.sign(v) * rounded.view(v.dtype))


@instruction(lambda a, b: a * b / 2**31)
def vqdmulh(a: Array, b: Value) -> Array:
    """a * b / 2**31 for int32, rounded down. Only -2**31 * -2**31 saturates."""
    return saturated((a.astype(INT64) * np.asarray(b, INT64)) >> 31, INT32)


@instruction(lambda a, b, *, width: a * b / 2 ** (width - 1))
def vqrdmulh(a: Array, b: Value) -> Array:
    """a * b / 2**31 for int32, or a * b / 2**15 for int16, to the nearest integer, with ties up, saturated."""
    if a.itemsize == 2:
        return saturated((a.astype(INT32) * np.asarray(b, INT32) + 2**14) >> 15, _INT16)
    return saturated((a.astype(INT64) * np.asarray(b, INT64) + 2**30) >> 31, INT32)


@instruction(lambda v, low, high: v, CLAMPED)
def vclamp(v: Array, low: float, high: float) -> Array:
    """Limit each value to the range from `low` to `high`."""
    return v.clip(v.dtype.type(low), v.dtype.type(high))


@instruction(lambda v: v, WRAPPED)
def vmovl(v: Array, dtype: Dtype) -> Array:
    """Convert integers to the wider type `dtype`."""
    return v.astype(dtype)


@instruction(lambda v: v, WRAPPED)
def vmovn(v: Array, dtype: Dtype) -> Array:
    """Convert integers to `dtype` by keeping their low bits: 300 gives 44 in uint8."""
    return v.astype(dtype)


@instruction(lambda v: v)
def vqmovn(v: Array, dtype: Dtype | None = None) -> Array:
    """Convert integers to `dtype`, by default of half the width, saturating: 300 gives 127 in int8."""
    return saturated(v, np.dtype(f"{v.dtype.kind}{v.itemsize // 2}") if dtype is None else dtype)


@instruction(lambda v: v)
def vqmovun(v: Array, dtype: Dtype | None = None) -> Array:
    """Convert signed integers to an unsigned type, saturating: -1 gives 0, and 300 gives 255 in uint8."""
    return saturated(v, np.dtype(f"u{v.itemsize // 2}") if dtype is None else dtype)


@instruction(lambda v, offset: v + offset)
def vqadd_narrow(v: Array, offset: int, dtype: Dtype) -> Array:
    """v + offset for int32, saturated to `dtype`. The offset's magnitude must be below 2**31 - 2**16."""
    low, high = _shared_range(INT32, dtype)
    addable = v.clip(low - offset, high - offset)  # so that the sum fits, and can be taken in the narrow type
    return np.asarray(addable.astype(dtype) + np.array(offset).astype(dtype))


@instruction(lambda v, shift: v / 2**shift)
def vqrshrn(v: Array, shift: int, dtype: Dtype) -> Array:
    """Shift integers right by 1 or more bits, to the nearest integer with ties up, and saturate to `dtype`."""
    doubled = v >> (shift - 1)
    return saturated(doubled - (doubled >> 1), dtype)  # half of it, rounded up; adding 1 first could overflow


@instruction(lambda v: v)
def vcvt_float(v: Array, dtype: Dtype = FLOAT32) -> Array:
    """Convert to the float type `dtype`, with ties to even. Too large a value gives infinity."""
    return (_without_half_underflow(v) if dtype == FLOAT16 and v.dtype == FLOAT32 else v).astype(dtype)


@instruction(lambda v: v)
def vcvt(v: Array, dtype: Dtype = INT32) -> Array:
    """Convert float32 to an integer type of up to 32 bits, toward zero. It saturates, and NaN gives 0."""
    return _truncated(v, dtype)


@instruction(lambda v: v)
def vcvtn(v: Array) -> Array:
    """Round float32 to the nearest int32, with ties to even. It saturates, and NaN gives 0."""
    return _truncated(np.rint(v), INT32)


@instruction(lambda v: v)
def vcvta(v: Array) -> Array:
    """Round float32 to the nearest int32, with ties away from zero. It saturates, and NaN gives 0."""
    just_under_half = 0.5 - 2**-25  # a whole half would carry 0.49999997 up to 1
    return _truncated(v + with_sign_of(v, just_under_half), INT32)


def with_sign_of(v: Array, magnitude: float) -> Array:
    """For each float32 in `v`, the positive number `magnitude` with that value's sign."""
    bits: Array = (v.view(UINT32) & 2**31) | np.float32(magnitude).view(UINT32)
    return bits.view(FLOAT32)


def _without_half_underflow(v: Array) -> Array:
    """Round the values that are subnormal in float16 ahead of a cast, which takes 20 times as long to round them."""
    is_tiny = np.abs(v) < 2**-14
    return np.where(is_tiny, np.rint(v * 2**24) * 2**-24, v) if is_tiny.any() else v


@cache
def _shared_range(source: Dtype, target: Dtype) -> tuple[Array, Array]:
    """The lowest and the highest value that both types can hold, as values of the type `source`."""
    limits = [np.iinfo(dtype) for dtype in (source, target) if np.dtype(dtype).kind != "f"]
    return np.array(max(n.min for n in limits), source), np.array(min(n.max for n in limits), source)


def saturated(v: Array, dtype: Dtype) -> Array:
    """Convert to the integer type `dtype`. A value outside its range becomes the nearer end of the range."""
    return v.clip(*_shared_range(v.dtype, dtype)).astype(dtype)


@np.errstate(invalid="raise")
def _truncated(v: Array, dtype: Dtype) -> Array:
    """Drop the fraction of floats and saturate them to `dtype`, by a plain cast if that reports no problem."""
    try:
        if dtype != UINT32:  # a cast to uint32 does not always report an overflow
            return v.astype(INT32) if dtype == INT32 else saturated(v, dtype)
    except FloatingPointError:  # a NaN, or a value outside int32
        pass
    without_nan = np.where(np.isnan(v), 0, v)
    return saturated(without_nan.astype(FLOAT64), dtype)


def _sum_as_float32(a: Array, b: Array) -> Array:
    """The exact sum of two float64 arrays, rounded once to float32."""
    total = np.asarray(a + b)
    # Rounding to float64 first is harmless, unless that lands half way between two float32s.
    # There, the 29 low bits that float32 drops are a one and 28 zeros.
    halfway = total.view(np.uint64).astype(UINT32) << 3 == 2**31
    if halfway.any():
        halfway &= (total - a != b) | (total - b != a)  # an exact sum that lies there is a true tie
        a, b, near = (np.broadcast_to(v, total.shape)[halfway] for v in (a, b, total))
        # Move the sum one float64 toward the part that its rounding lost, so that it is no longer a tie.
        share_of_b = near - a
        lost = (a - (near - share_of_b)) + (b - share_of_b)  # exact, by Knuth's two-sum
        total[halfway] = np.nextafter(near, near + np.sign(lost) * np.abs(near))
    return np.asarray(total, FLOAT32)
