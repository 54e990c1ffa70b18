"""The Neon instructions that the kernels use, under Arm's names.

Each takes arrays of any length, where Arm's takes one register, and returns a new array. Later operands may be scalars.
The formula above each is its meaning in real numbers, which traces compare its result with.
"""

from functools import cache

import numpy as np

from .checks import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, UINT32, Array, Dtype, Value
from .hooks import CLAMPED, WRAPPED, instruction

Shift = int | Array


@instruction(lambda a, b: a + b, WRAPPED)
def vadd(a: Array, b: Value) -> Array:
    """Integers wrap."""
    return np.asarray(a + b)


@instruction(lambda a, b: a - b, WRAPPED)
def vsub(a: Array, b: Value) -> Array:
    """Integers wrap."""
    return np.asarray(a - b)


@instruction(lambda a, b: a * b, WRAPPED)
def vmul(a: Array, b: Value) -> Array:
    """Integers wrap."""
    return np.asarray(a * b)


@instruction(lambda total, a, b: total + a * b, WRAPPED)
def vmla(total: Value, a: Array, b: Value) -> Array:
    """Floats round twice: after the product, and after the sum."""
    return np.asarray(a * b + total)


@instruction(lambda total, a, b: total + a * b)
def vfma(total: Value, a: Array, b: Value) -> Array:
    """Floats round once."""
    product = a.astype(FLOAT64) * np.asarray(b, FLOAT64)  # exact: 24 bits by 24
    return _sum_as_float32(product, np.asarray(total, FLOAT64))


@instruction(lambda v, shift: v * 2**shift, WRAPPED)
def vshl(v: Array, shift: Shift) -> Array:
    """Wraps."""
    return np.asarray(v << shift)


@instruction(lambda v, shift: v / 2**shift)
def vshr(v: Array, shift: Shift) -> Array:
    """Rounds down: -7 by 1 gives -4."""
    return np.asarray(v >> shift)


@instruction(lambda v, shift: v / 2**shift)
def vrshr(v: Array, shift: Shift) -> Array:
    """Ties go up: -5 by 1 gives -2."""
    last_bit_out = ((v << 1) >> shift) & 1  # adding a half first could overflow
    return np.asarray((v >> shift) + last_bit_out)


@instruction(lambda v, shift: v / 2**shift)
def vrshr_away(v: Array, shift: Shift) -> Array:
    """For int32. Ties go away from zero: -5 by 1 gives -3. On Neon this is a sign fix-up, then vrshl."""
    bits = np.asarray(shift, UINT32)
    magnitude = np.abs(v).view(UINT32)  # unsigned, so that neither 2**31 nor the added half overflows
    rounded = (magnitude + ((1 << bits) >> 1)) >> bits
    return np.asarray(np.sign(v) * rounded.view(INT32))


@instruction(lambda a, b: a * b / 2**31)
def vqdmulh(a: Array, b: Value) -> Array:
    """For int32. Rounds down. Only -2**31 * -2**31 saturates."""
    return _saturated((a.astype(INT64) * np.asarray(b, INT64)) >> 31, INT32)


@instruction(lambda a, b: a * b / 2**31)
def vqrdmulh(a: Array, b: Value) -> Array:
    """For int32. Ties go up. Only -2**31 * -2**31 saturates."""
    return _saturated((a.astype(INT64) * np.asarray(b, INT64) + 2**30) >> 31, INT32)


@instruction(lambda v, low, high: v, CLAMPED)
def vclamp(v: Array, low: float, high: float) -> Array:
    """vmax with `low`, then vmin with `high`."""
    return v.clip(v.dtype.type(low), v.dtype.type(high))


@instruction(lambda v: v, WRAPPED)
def vmovl(v: Array, dtype: Dtype) -> Array:
    """To a wider integer type."""
    return v.astype(dtype)


@instruction(lambda v: v, WRAPPED)
def vmovn(v: Array, dtype: Dtype) -> Array:
    """To another integer type, keeping the low bits: 300 gives 44 in uint8."""
    return v.astype(dtype)


@instruction(lambda v: v)
def vqmovn(v: Array, dtype: Dtype | None = None) -> Array:
    """Saturating narrow, by default to half the width. A quarter stands for two in a row."""
    return _saturated(v, np.dtype(f"{v.dtype.kind}{v.itemsize // 2}") if dtype is None else dtype)


@instruction(lambda v: v)
def vqmovun(v: Array, dtype: Dtype | None = None) -> Array:
    """Saturating narrow from signed to unsigned: -1 gives 0, and 300 gives 255 in uint8."""
    return _saturated(v, np.dtype(f"u{v.itemsize // 2}") if dtype is None else dtype)


@instruction(lambda v, offset: v + offset)
def vqadd_narrow(v: Array, offset: int, dtype: Dtype) -> Array:
    """For int32: vqadd, then the saturating narrows to `dtype`. |offset| is below 2**31 - 2**16."""
    low, high = _shared_range(INT32, dtype)
    addable = v.clip(low - offset, high - offset)  # so that the sum fits, and can be taken in the narrow type
    return np.asarray(addable.astype(dtype) + np.array(offset).astype(dtype))


@instruction(lambda v, shift: v / 2**shift)
def vqrshrn(v: Array, shift: int, dtype: Dtype) -> Array:
    """Ties go up, and the result saturates to `dtype`. The shift is at least 1."""
    doubled = v >> (shift - 1)
    return _saturated(doubled - (doubled >> 1), dtype)  # halves and rounds up, without the overflow of adding 1


@instruction(lambda v: v)
def vcvt_float(v: Array, dtype: Dtype = FLOAT32) -> Array:
    """To float32 or float16, ties to even. Too large a value gives infinity."""
    return (_without_half_underflow(v) if dtype == FLOAT16 and v.dtype == FLOAT32 else v).astype(dtype)


@instruction(lambda v: v)
def vcvt(v: Array, dtype: Dtype = INT32) -> Array:
    """float32 to integer, toward zero. Saturates, as do the narrows that follow for a short type; NaN gives 0."""
    return _truncated(v, dtype)


@instruction(lambda v: v)
def vcvtn(v: Array) -> Array:
    """float32 to int32, ties to even. Saturates; NaN gives 0."""
    return _truncated(np.rint(v), INT32)


@instruction(lambda v: v)
def vcvta(v: Array) -> Array:
    """float32 to int32, ties away from zero. Saturates; NaN gives 0."""
    just_under_half = 0.5 - 2**-25  # a whole half would carry 0.49999997 up to 1
    return _truncated(v + with_sign_of(v, just_under_half), INT32)


def with_sign_of(v: Array, magnitude: float) -> Array:
    """`magnitude` with the sign bit of each float32."""
    bits: Array = (v.view(UINT32) & 2**31) | np.float32(magnitude).view(UINT32)
    return bits.view(FLOAT32)


def _without_half_underflow(v: Array) -> Array:
    """With what is too small for a normal half rounded already. NumPy takes 20 times as long to round those."""
    is_tiny = np.abs(v) < 2**-14
    return np.where(is_tiny, np.rint(v * 2**24) * 2**-24, v) if is_tiny.any() else v


@cache
def _shared_range(source: Dtype, target: Dtype) -> tuple[Array, Array]:
    """The lowest and highest value that both types hold, in the first."""
    limits = [np.iinfo(dtype) for dtype in (source, target) if dtype.kind != "f"]
    return np.array(max(n.min for n in limits), source), np.array(min(n.max for n in limits), source)


def _saturated(v: Array, dtype: Dtype) -> Array:
    return v.clip(*_shared_range(v.dtype, dtype)).astype(dtype)


@np.errstate(invalid="raise")
def _truncated(v: Array, dtype: Dtype) -> Array:
    try:
        if dtype != UINT32:  # whose overflow a cast need not report
            return v.astype(INT32) if dtype == INT32 else _saturated(v, dtype)
    except FloatingPointError:  # a NaN, or a value outside int32
        pass
    without_nan = np.where(np.isnan(v), 0, v)
    return _saturated(without_nan.astype(FLOAT64), dtype)


def _sum_as_float32(a: Array, b: Array) -> Array:
    """The sum of two float64s, rounded once."""
    total = a + b
    # Rounding to float64 first is harmless, unless that lands half way between two float32s.
    halfway = total.view(np.uint64).astype(UINT32) << 3 == 2**31
    if halfway.any():
        halfway &= (total - a != b) | (total - b != a)  # an exact sum may lie there
        a, b, near = (np.broadcast_to(v, total.shape)[halfway] for v in (a, b, total))
        lost = (a - (near - (near - a))) + (b - (near - a))
        total[halfway] = np.nextafter(near, near + np.sign(lost) * np.abs(near))
    return np.asarray(total, FLOAT32)
