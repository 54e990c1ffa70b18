"""Instructions that change the lanes' type.

One instruction doubles or halves the width, or converts between floats and integers of one width. Where `dtype` asks
for more than that, the function is a composite: it runs several instructions in a row, and a trace shows them.
"""

from __future__ import annotations

import numpy as np

from .. import simd
from ..checks import FLOAT16, FLOAT32, FLOAT64, INT32, Array, Dtype
from ..hooks import WRAPPED, Function
from .definition import intrinsic, saturate
from .operands import (
    FLOATS,
    FROM_16_BITS,
    INTEGERS,
    UP_TO_32_BITS,
    Lanes,
    LaneTypes,
    ResultType,
    lane_types,
    resized,
    result_type,
)


def narrower(dtype: Dtype, kinds: str = "") -> LaneTypes:
    """The integer types that are narrower than `dtype`, widest first, of the kinds `kinds` or else of its own."""
    types = lane_types(kinds or dtype.kind, 32, 16, 8)
    return tuple(other for other in types if other.itemsize < dtype.itemsize)


def _kind_first(dtype: Dtype) -> str:
    """Both kinds of integer, starting with that of `dtype`."""
    return "iu" if dtype.kind == "i" else "ui"


@intrinsic(UP_TO_32_BITS, lambda v: v)
def vmovl(v: Lanes, dtype: ResultType = None) -> Array:
    """Widen to `dtype`, by default of twice the width. No value changes. Each doubling is one instruction.

    Unsigned lanes may widen to a signed type, since reading the same bits as signed takes no instruction.
    """
    candidates = lane_types("i" if v.dtype.kind == "i" else "ui", 16, 32, 64)
    dtype = result_type(dtype, tuple(other for other in candidates if other.itemsize > v.itemsize), v)
    return simd.vmovl(v, dtype) if dtype.itemsize == 2 * v.itemsize else vmovl(vmovl(v), dtype)


@intrinsic(FROM_16_BITS, lambda v: v, WRAPPED)
def vmovn(v: Lanes, dtype: ResultType = None) -> Array:
    """Narrow to `dtype`, by default of half the width, by keeping the low bits: 300 gives 44 in uint8.

    Each halving is one instruction.
    """
    dtype = result_type(dtype, narrower(v.dtype, _kind_first(v.dtype)), v)
    return simd.vmovn(v, dtype) if 2 * dtype.itemsize == v.itemsize else vmovn(vmovn(v), dtype)


@intrinsic(FROM_16_BITS, lambda v: v)
def vqmovn(v: Lanes, dtype: ResultType = None) -> Array:
    """Narrow to `dtype`, by default of half the width, and saturate: 300 gives 127 in int8.

    Each halving is one instruction. To go from signed lanes to unsigned ones, use `vqmovun`.
    """
    dtype = result_type(dtype, narrower(v.dtype), v)
    return simd.vqmovn(v, dtype) if 2 * dtype.itemsize == v.itemsize else vqmovn(vqmovn(v), dtype)


@intrinsic(lane_types("i", 16, 32, 64), lambda v: v)
def vqmovun(v: Lanes, dtype: ResultType = None) -> Array:
    """Narrow to the unsigned `dtype`, by default of half the width, and saturate: -1 gives 0, and 300 gives 255.

    Each halving is one instruction, so from int32 to uint8 this is `vqmovn` and then `vqmovun`.
    """
    dtype = result_type(dtype, narrower(v.dtype, "u"), v)
    return simd.vqmovun(v, dtype) if 2 * dtype.itemsize == v.itemsize else vqmovun(vqmovn(v), dtype)


@intrinsic(INTEGERS + FLOATS, lambda v: v)
def vcvt_float(v: Lanes, dtype: ResultType = None) -> Array:
    """Convert to the float type `dtype`, with ties to even. Too large a value gives infinity.

    In C this is `vcvt_f32_s32` and the like. By default 64-bit integers become float64, and all else float32.
    Integers of another width than `dtype` make this a composite: they are widened first, or the floats narrowed after.
    """
    if v.dtype in FLOATS:
        return simd.vcvt_float(v, result_type(dtype, (FLOAT16, FLOAT64) if v.dtype == FLOAT32 else (FLOAT32,), v))
    dtype = result_type(dtype, (FLOAT64,) if v.itemsize == 8 else (FLOAT32, FLOAT16, FLOAT64), v)
    if dtype.itemsize > v.itemsize:
        return vcvt_float(vmovl(v), dtype)
    return simd.vcvt_float(v, dtype) if dtype.itemsize == v.itemsize else vcvt_float(vcvt_float(v), dtype)


def _to_integer(this: Function, v: Array, dtype: object, rounding: Function, for_int32: Function | None) -> Array:
    """The instruction `this`, which converts floats to integers.

    `rounding` rounds float64 to whole numbers. `for_int32` is the kernels' function for float32 to int32, if any.
    """
    same_width = (resized(v.dtype, 1, "i"), resized(v.dtype, 1, "u"))
    out = result_type(dtype, same_width + narrower(v.dtype, "iu"), v)
    if out not in same_width:
        return vqmovn(this(v), out) if out.kind == "i" else vqmovun(this(v), out)
    if out == INT32 and for_int32:
        return np.asarray(for_int32(v))
    whole = rounding(np.nan_to_num(v.astype(FLOAT64)).clip(-(2.0**64), 2.0**64))
    return saturate(np.frompyfunc(int, 1, 1)(whole), out)


def _nearest_with_ties_away(reals: Array) -> Array:
    """Round floats to whole floats, with ties away from zero."""
    fraction, whole = np.modf(reals)
    return np.asarray(whole + np.trunc(2 * fraction))


@intrinsic(FLOATS, lambda v: v)
def vcvt(v: Lanes, dtype: ResultType = None) -> Array:
    """Convert floats to integers by dropping the fraction. It saturates, and NaN gives 0.

    The result is signed and of the same width, unless `dtype` says otherwise. A narrower type makes this a composite,
    with saturating narrows after it.
    """
    return _to_integer(vcvt, v, dtype, np.trunc, simd.vcvt)


@intrinsic(FLOATS, lambda v: v)
def vcvtn(v: Lanes, dtype: ResultType = None) -> Array:
    """Round floats to the nearest integer, with ties to even: 2.5 gives 2. Types and saturation are as for `vcvt`."""
    return _to_integer(vcvtn, v, dtype, np.rint, simd.vcvtn)


@intrinsic(FLOATS, lambda v: v)
def vcvta(v: Lanes, dtype: ResultType = None) -> Array:
    """Round floats to the nearest integer, with ties away from zero. Types and saturation are as for `vcvt`."""
    return _to_integer(vcvta, v, dtype, _nearest_with_ties_away, simd.vcvta)


@intrinsic(FLOATS, lambda v: v)
def vcvtm(v: Lanes, dtype: ResultType = None) -> Array:
    """Round floats down to integers, toward minus infinity. Types and saturation are as for `vcvt`."""
    return _to_integer(vcvtm, v, dtype, np.floor, None)


@intrinsic(FLOATS, lambda v: v)
def vcvtp(v: Lanes, dtype: ResultType = None) -> Array:
    """Round floats up to integers, toward plus infinity. Types and saturation are as for `vcvt`."""
    return _to_integer(vcvtp, v, dtype, np.ceil, None)
