"""The Neon instructions that the kernels use, under Arm's names.

Each takes arrays of any length, where Arm's takes one register, and returns a new array. Later operands may be scalars.
`out`, where there is one, is the register or memory that receives the result. It may be the first operand.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from . import halves
from .checks import INT32_MAX, INT32_MIN, Array, Dtype
from .steps import step
from .tables import WORTH_A_TABLE

INT32, UINT32, FLOAT32, FLOAT16 = np.dtype(np.int32), np.dtype(np.uint32), np.dtype(np.float32), np.dtype(np.float16)
FLOAT64 = np.dtype(np.float64)
_WORTH_A_VIEW = 1 << 15  # elements
_SIGN_BIT = np.array(2**31, UINT32)
HALF, _BELOW_HALF = (np.array(value, FLOAT32).view(UINT32) for value in (0.5, 0.5 - 2**-25))  # as bits


@step
def vadd(a: Array, b: Any, out: Array | None = None) -> Array:
    """a + b. Integers wrap."""
    result: Array = np.add(a, b, out)
    return result


@step
def vsub(a: Array, b: Any, out: Array | None = None) -> Array:
    """a - b. Integers wrap."""
    result: Array = np.subtract(a, b, out)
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
    result: Array = np.add(product, total, product if getattr(total, "shape", ()) in ((), product.shape) else None)
    return result


@step
def vfma(total: Any, a: Array, b: Any) -> Array:
    """total + a * b in float32, rounded once."""
    wide = _converted(a, FLOAT64, np.empty(np.broadcast(total, a, b).shape))
    wide *= np.float64(b)  # exact: 24 bits by 24
    wide += np.float64(total)
    # Rounding to float64 first is harmless unless it lands half way between two float32s.
    # There, move one float64 toward the true sum.
    dropped = wide.view(np.uint64).astype(UINT32)
    dropped <<= 3
    if (found := (dropped == _SIGN_BIT).ravel().nonzero()[0]).size:
        halfway = np.unravel_index(found, wide.shape)
        x, y, t, s = (_float64_at(halfway, v, wide.shape) for v in (a, b, total, wide))
        p = x * y
        error = (p - (s - (s - p))) + (t - (s - p))
        wide[halfway] = np.nextafter(s, s + np.sign(error) * np.abs(s))
    return wide.astype(FLOAT32)


def _float64_at(index: Any, v: Any, shape: tuple[int, ...]) -> Any:
    if not isinstance(v, np.ndarray):
        return float(v)
    return (v if v.shape == shape else np.broadcast_to(v, shape))[index].astype(np.float64)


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
def vrshr_away(v: Array, shift: Any, out: Array | None = None) -> Array:
    """int32 v / 2**shift, ties away from zero: -5 by 1 gives -3. On Neon: a sign fix-up, then vrshl."""
    bits = shift if isinstance(shift, int) else shift.astype(UINT32)
    sign = np.sign(v)
    result: Array = np.abs(v, out)
    magnitude = result.view(UINT32)  # unsigned, so that neither 2**31 nor the added half overflows
    magnitude += (1 << bits) >> 1
    magnitude >>= bits
    result *= sign
    return result


def _high_words(wide: Array) -> Array:
    """The upper 32 bits of each int64. `wide` may be overwritten."""
    if wide.size < _WORTH_A_VIEW or not np.little_endian:
        bits = wide.view(np.uint64)  # x86 has no signed 64-bit vector shift before AVX-512
        bits >>= 32
        return wide.astype(INT32)
    # Read four bytes further on, an upper half is a lower one. A cast keeps that, which spares the shift.
    high, words = np.empty_like(wide, INT32), wide.ravel("K").view(INT32)
    high.ravel("K")[:-1], high.ravel("K")[-1] = words[1:-1].view(np.int64), words[-1]
    return high


def _doubling_high_half(a: Array, b: Any, nudge: int) -> Array:
    wide = a.astype(np.int64)
    wide *= 2 * b if isinstance(b, int) else np.add(b, b, dtype=np.int64)
    if nudge:
        wide += nudge
    high = _high_words(wide)
    if (b if isinstance(b, int) else b.flat[b.argmin()]) == INT32_MIN:
        high[high == INT32_MIN] = INT32_MAX  # only the one product that wrapped gets there
    return high


@step
def vqdmulh(a: Array, b: Any) -> Array:
    """int32 a * b / 2**31, rounded down. Only -2**31 * -2**31 saturates."""
    return _doubling_high_half(a, b, 0)


@step
def vqrdmulh(a: Array, b: Any) -> Array:
    """int32 a * b / 2**31, ties up. Only -2**31 * -2**31 saturates."""
    return _doubling_high_half(a, b, 1 << 31)


@step
def vclamp(v: Array, low: Any, high: Any) -> Array:
    """vmax with `low`, then vmin with `high`."""
    return v.clip(v.dtype.type(low), v.dtype.type(high))


def _converted(v: Array, dtype: Dtype, out: Array | None) -> Array:
    if out is None:
        return v.astype(dtype)
    out[...] = v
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
    return _saturated(v, np.dtype(f"{v.dtype.kind}{v.itemsize // 2}") if dtype is None else dtype, out)


@step
def vqmovun(v: Array, dtype: Dtype | None = None, out: Array | None = None) -> Array:
    """Saturating narrow from signed to unsigned: -1 gives 0, and 300 gives 255 in uint8."""
    return _saturated(v, np.dtype(f"u{v.itemsize // 2}") if dtype is None else dtype, out)


@lru_cache(maxsize=256)
def _range_before_adding(offset: int, dtype: Dtype) -> tuple[Array, Array, Array]:
    low, high = (np.array(int(limit) - offset, INT32) for limit in _shared_range(INT32, dtype))
    return low, high, np.array(offset).astype(dtype)


@step
def vqadd_narrow(v: Array, offset: int, dtype: Dtype, out: Array | None = None) -> Array:
    """int32 v + offset, saturated to `dtype`: vqadd, then the saturating narrows. |offset| is below 2**31 - 2**16."""
    # Clamping first lets the addition run on the narrow type, where it cannot leave the range.
    low, high, narrow_offset = _range_before_adding(offset, dtype)
    result = _converted(v.clip(low, high), dtype, out)
    if offset:
        result += narrow_offset
    return result


@step
def vqrshrn(v: Array, shift: int, dtype: Dtype) -> Array:
    """v / 2**shift, ties up, then saturated to `dtype`. The shift is at least 1."""
    doubled = v >> (shift - 1)
    doubled -= doubled >> 1  # halves and rounds up, without the overflow of adding 1
    return doubled.clip(*_shared_range(v.dtype, dtype), doubled).astype(dtype)


@step
def vcvt_float(v: Array, dtype: Dtype = FLOAT32, out: Array | None = None) -> Array:
    """To float32 or float16, ties to even. Too large a value gives infinity."""
    if v.size < WORTH_A_TABLE or (v.dtype == FLOAT16) == (dtype == FLOAT16):
        return _converted(v, dtype, out)
    if dtype == FLOAT32:
        return halves.widened(v, out)
    return _converted(halves.rounded(v.astype(FLOAT32, copy=False)), dtype, out)  # exact up to where halves end


@cache
def _float_range(dtype: Dtype) -> tuple[Array, Array]:
    return np.array(np.iinfo(dtype).min, FLOAT32), np.array(np.iinfo(dtype).max, FLOAT32)


@np.errstate(invalid="raise")
def _truncated(v: Array, dtype: Dtype, out: Array | None = None) -> Array:
    # The processor flags NaN and overflow of int32 while it converts, which spares a pass to look for them.
    try:
        if dtype == INT32:
            return _converted(v, dtype, out)
        if dtype != UINT32:
            return _converted(v.clip(*_float_range(dtype)), dtype, out)
    except FloatingPointError:
        pass
    limits = np.iinfo(dtype)
    with np.errstate(invalid="ignore"):
        wide = v.astype(np.float64).clip(float(limits.min), float(limits.max))
    wide[np.isnan(wide)] = 0
    return _converted(wide, dtype, out)


@step
def vcvt(v: Array, dtype: Dtype = INT32, out: Array | None = None) -> Array:
    """float32 to integer, toward zero. Saturates, as do the narrows that follow for a short type; NaN gives 0."""
    return _truncated(v, dtype, out)


@step
def vcvtn(v: Array) -> Array:
    """float32 to int32, ties to even. Saturates; NaN gives 0."""
    return _truncated(np.rint(v), INT32)


def with_sign_of(v: Array, magnitude_bits: Array) -> Array:
    """`np.copysign`, three times faster."""
    bits: Array = v.view(UINT32) & _SIGN_BIT
    bits |= magnitude_bits
    return bits.view(FLOAT32)


@step
def vcvta(v: Array) -> Array:
    """float32 to int32, ties away from zero. Saturates; NaN gives 0."""
    # Adding a whole 0.5 would carry 0.49999997 up to 1.
    nudged = with_sign_of(v, _BELOW_HALF)
    nudged += v
    return _truncated(nudged, INT32)
