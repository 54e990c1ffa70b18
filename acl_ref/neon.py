"""The Neon instructions that the kernels use, under Arm's names.

Each takes arrays of any length, where Arm's takes one register, and returns a new array. Later operands may be scalars.
`out`, where there is one, receives the result: it stands for the store that follows a kernel's last instruction.
"""

from functools import cache
from typing import Any

import numpy as np

from .checks import INT32_MAX, INT32_MIN, Array, Dtype
from .steps import step

INT32, UINT32, FLOAT32 = np.dtype(np.int32), np.dtype(np.uint32), np.dtype(np.float32)
_SIGN_BIT = np.uint32(2**31)


@step
def vadd(a: Array, b: Any, out: Array | None = None) -> Array:
    """a + b. Integers wrap."""
    result: Array = np.add(a, b, out)
    return result


@step
def vsub(a: Array, b: Any) -> Array:
    """a - b. Integers wrap."""
    result: Array = a - b
    return result


@step
def vmul(a: Array, b: Any, out: Array | None = None) -> Array:
    """a * b. Integers wrap."""
    result: Array = np.multiply(a, b, out)
    return result


@step
def vmla(total: Any, a: Array, b: Any) -> Array:
    """total + a * b. Floats round twice: after the product, and after the sum."""
    product = a * b
    result: Array = np.add(product, total, product if np.shape(total) in ((), product.shape) else None)
    return result


@step
def vfma(total: Any, a: Array, b: Any) -> Array:
    """total + a * b in float32, rounded once."""
    product = a.astype(np.float64) * b  # exact: 24 bits by 24
    wide: Array = np.add(product, total, order="C")
    # Rounding to float64 first is harmless unless it lands half way between two float32s.
    # There, move one float64 toward the true sum.
    halfway = wide.view(np.uint64).astype(UINT32) << 3 == _SIGN_BIT
    if halfway.any():
        p, t, s = (np.broadcast_to(v, wide.shape)[halfway].astype(np.float64) for v in (product, total, wide))
        error = (p - (s - (s - p))) + (t - (s - p))
        wide[halfway] = np.nextafter(s, s + np.sign(error) * np.abs(s))
    return wide.astype(FLOAT32)


@step
def vshl(v: Array, shift: Any) -> Array:
    """v * 2**shift for shifts from 0 to 31, wrapping."""
    result: Array = v << shift
    return result


@step
def vshr(v: Array, shift: Any) -> Array:
    """v / 2**shift, rounded down: -7 by 1 gives -4."""
    result: Array = v >> shift
    return result


@step
def vrshr(v: Array, shift: Any) -> Array:
    """v / 2**shift, ties up: -5 by 1 gives -2."""
    half_bit: Array = v >> (shift - (shift > 0) if isinstance(shift, int) else np.maximum(shift, 1) - 1)
    half_bit &= (shift > 0) * v.dtype.type(1)
    half_bit += v >> shift
    return half_bit


@step
def vrshr_away(v: Array, shift: Any) -> Array:
    """int32 v / 2**shift, ties away from zero: -5 by 1 gives -3. On Neon: a sign fix-up, then vrshl."""
    bits = shift if isinstance(shift, int) else shift.astype(UINT32)
    magnitude = np.abs(v).view(UINT32)  # unsigned, so that neither 2**31 nor the added half overflows
    magnitude += (1 << bits) >> 1
    magnitude >>= bits
    result: Array = magnitude.view(INT32)
    result *= np.sign(v)
    return result


def _doubling_high_half(a: Array, b: Any, nudge: int) -> Array:
    wide = a.astype(np.int64)
    wide *= b if isinstance(b, int) else b.astype(np.int64)
    if nudge:
        wide += nudge
    wide >>= 31
    if (b if isinstance(b, int) else b.min(initial=0)) == INT32_MIN:
        np.minimum(wide, INT32_MAX, out=wide)
    return wide.astype(INT32)


@step
def vqdmulh(a: Array, b: Any) -> Array:
    """int32 a * b / 2**31, rounded down. Only -2**31 * -2**31 saturates."""
    return _doubling_high_half(a, b, 0)


@step
def vqrdmulh(a: Array, b: Any) -> Array:
    """int32 a * b / 2**31, ties up. Only -2**31 * -2**31 saturates."""
    return _doubling_high_half(a, b, 1 << 30)


@step
def vclamp(v: Array, low: Any, high: Any) -> Array:
    """vmax with `low`, then vmin with `high`."""
    return v.clip(v.dtype.type(low), v.dtype.type(high))


def _converted(v: Array, dtype: Dtype, out: Array | None) -> Array:
    if out is None:
        return v.astype(dtype)
    np.copyto(out, v, "unsafe")
    return out


@step
def vmovl(v: Array, dtype: Dtype, out: Array | None = None) -> Array:
    """To a wider integer type."""
    return _converted(v, dtype, out)


@step
def vmovn(v: Array, dtype: Dtype, out: Array | None = None) -> Array:
    """To another integer type, keeping the low bits: 300 gives 44 in uint8."""
    return _converted(v, dtype, out)


@cache
def _shared_range(source: Dtype, target: Dtype) -> tuple[Array, Array]:
    """Typed bounds: `clip` is several times slower with Python ints."""
    a, b = np.iinfo(source), np.iinfo(target)
    return np.array(max(a.min, b.min), source), np.array(min(a.max, b.max), source)


def _saturated(v: Array, dtype: Dtype, out: Array | None) -> Array:
    return _converted(v.clip(*_shared_range(v.dtype, dtype)), dtype, out)


@step
def vqmovn(v: Array, dtype: Dtype | None = None, out: Array | None = None) -> Array:
    """Saturating narrow, by default to half the width. A quarter stands for two in a row."""
    return _saturated(v, np.dtype(f"{v.dtype.kind}{v.itemsize // 2}" if dtype is None else dtype), out)


@step
def vqmovun(v: Array, dtype: Dtype | None = None, out: Array | None = None) -> Array:
    """Saturating narrow from signed to unsigned: -1 gives 0, and 300 gives 255 in uint8."""
    return _saturated(v, np.dtype(f"u{v.itemsize // 2}" if dtype is None else dtype), out)


@step
def vqadd_narrow(v: Array, offset: int, dtype: Dtype) -> Array:
    """int32 v + offset, saturated to `dtype`: vqadd, then the saturating narrows. |offset| is below 2**31 - 2**16."""
    low, high = _shared_range(INT32, dtype)
    # Clamping first lets the addition run on the narrow type, where it cannot leave the range.
    result: Array = v.clip(np.int32(low.item() - offset), np.int32(high.item() - offset)).astype(dtype)
    if offset:
        result += np.int32(offset).astype(dtype)
    return result


@step
def vqrshrn(v: Array, shift: int, dtype: Dtype) -> Array:
    """v / 2**shift, ties up, then saturated to `dtype`. The shift is at least 1."""
    doubled = v >> (shift - 1)
    doubled -= doubled >> 1  # halves and rounds up, without the overflow of adding 1
    return _saturated(doubled, dtype, None)


@step
def vcvt_float(v: Array, dtype: Dtype = FLOAT32, out: Array | None = None) -> Array:
    """To float32 or float16, ties to even. Too large a value gives infinity."""
    return _converted(v, dtype, out)


@np.errstate(invalid="raise")
def _truncated(v: Array, dtype: Dtype, out: Array | None = None) -> Array:
    # The processor flags NaN and overflow of int32 while it converts, which spares a pass to look for them.
    if dtype == INT32:
        try:
            return _converted(v, dtype, out)
        except FloatingPointError:
            pass
    limits = np.iinfo(dtype)
    with np.errstate(invalid="ignore"):
        wide = v.astype(np.float64).clip(float(limits.min), float(limits.max))
    wide[np.isnan(wide)] = 0
    return _converted(wide, dtype, out)


@step
def vcvt(v: Array, dtype: Dtype = INT32, out: Array | None = None) -> Array:
    """float32 to int32 or uint32, toward zero. Saturates; NaN gives 0."""
    return _truncated(v, dtype, out)


@step
def vcvtn(v: Array) -> Array:
    """float32 to int32, ties to even. Saturates; NaN gives 0."""
    return _truncated(np.rint(v), INT32)


def with_sign_of(v: Array, magnitude: np.float32) -> Array:
    """`np.copysign`, three times faster."""
    bits: Array = v.view(UINT32) & _SIGN_BIT
    bits |= magnitude.view(UINT32)
    return bits.view(FLOAT32)


@step
def vcvta(v: Array) -> Array:
    """float32 to int32, ties away from zero. Saturates; NaN gives 0."""
    # Adding a whole 0.5 would carry 0.49999997 up to 1.
    nudged = with_sign_of(v, np.float32(0.5 - 2**-25))
    nudged += v
    return _truncated(nudged, INT32)
