"""Instructions that shift. Those named shl take their counts from a register, and those named shr have a constant."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import simd
from ..checks import Array
from ..hooks import WRAPPED, Function, implementation
from .conversions import narrower, vqmovn
from .definition import exact, intrinsic, saturate, wrap
from .operands import (
    FROM_16_BITS,
    INTEGERS,
    UP_TO_32_BITS,
    Lanes,
    NarrowingShift,
    ResultType,
    RightShift,
    ShiftCounts,
    WideningShift,
    lane_types,
    resized,
    result_type,
)

_shift_right, _round_and_shift_right = implementation(simd.vshr), implementation(simd.vrshr)


def _shifted(v: Array, counts: Array, shift_right: Function) -> Any:
    """v * 2**count for each lane, as Python integers. `shift_right` does the lanes whose count is negative."""
    left, right = exact(np.asarray(counts.clip(min=0))), -exact(np.asarray(counts.clip(max=0)))
    lanes = np.array(exact(v) << left, object)
    return shift_right(lanes[None], np.array(right, object)[None, ...]).reshape(lanes.shape)


@intrinsic(INTEGERS, lambda v, shift: v * 2**shift, WRAPPED)
def vshl(v: Lanes, shift: ShiftCounts) -> Array:
    """Shift left, which wraps. A negative count shifts right, which rounds down."""
    return wrap(_shifted(v, shift, _shift_right), v.dtype)


@intrinsic(INTEGERS, lambda v, shift: v * 2**shift, WRAPPED)
def vrshl(v: Lanes, shift: ShiftCounts) -> Array:
    """Shift left, which wraps. A negative count shifts right, to the nearest integer, with ties up."""
    return wrap(_shifted(v, shift, _round_and_shift_right), v.dtype)


@intrinsic(INTEGERS, lambda v, shift: v * 2**shift)
def vqshl(v: Lanes, shift: ShiftCounts) -> Array:
    """Shift left, and saturate. A negative count shifts right, which rounds down."""
    return saturate(_shifted(v, shift, _shift_right), v.dtype)


@intrinsic(INTEGERS, lambda v, shift: v * 2**shift)
def vqrshl(v: Lanes, shift: ShiftCounts) -> Array:
    """Shift left, and saturate. A negative count shifts right, to the nearest integer, with ties up."""
    return saturate(_shifted(v, shift, _round_and_shift_right), v.dtype)


@intrinsic(UP_TO_32_BITS, lambda v, shift: v * 2**shift)
def vshll(v: Lanes, shift: WideningShift) -> Array:
    """Shift left into lanes of twice the width, where the result always fits."""
    return simd.vshl(v.astype(resized(v.dtype, 2)), shift)


@intrinsic(INTEGERS, lambda v, shift: v / 2**shift)
def vshr(v: Lanes, shift: RightShift) -> Array:
    """Shift right, which rounds down: -7 by 1 gives -4."""
    return simd.vshr(v, shift)


@intrinsic(INTEGERS, lambda v, shift: v / 2**shift)
def vrshr(v: Lanes, shift: RightShift) -> Array:
    """Shift right, to the nearest integer. Ties go up: -5 by 1 gives -2."""
    return simd.vrshr(v, shift)


@intrinsic(FROM_16_BITS, lambda v, shift: v / 2**shift, WRAPPED)
def vshrn(v: Lanes, shift: NarrowingShift) -> Array:
    """Shift right, which rounds down, and keep the low half of each lane."""
    return _shift_right(v, shift).astype(resized(v.dtype, 0.5))


@intrinsic(FROM_16_BITS, lambda v, shift: v / 2**shift, WRAPPED)
def vrshrn(v: Lanes, shift: NarrowingShift) -> Array:
    """Shift right, to the nearest integer with ties up, and keep the low half of each lane."""
    return _round_and_shift_right(v, shift).astype(resized(v.dtype, 0.5))


@intrinsic(FROM_16_BITS, lambda v, shift: v / 2**shift)
def vqshrn(v: Lanes, shift: NarrowingShift) -> Array:
    """Shift right, which rounds down, and saturate to lanes of half the width."""
    return simd.saturated(_shift_right(v, shift), resized(v.dtype, 0.5))


@intrinsic(lane_types("i", 16, 32, 64), lambda v, shift: v / 2**shift)
def vqshrun(v: Lanes, shift: NarrowingShift) -> Array:
    """Shift right, which rounds down, and saturate to unsigned lanes of half the width."""
    return simd.saturated(_shift_right(v, shift), resized(v.dtype, 0.5, "u"))


@intrinsic(FROM_16_BITS, lambda v, shift: v / 2**shift)
def vqrshrn(v: Lanes, shift: NarrowingShift, dtype: ResultType = None) -> Array:
    """Shift right, to the nearest integer with ties up, and saturate to `dtype`, by default of half the width.

    A narrower `dtype` makes this a composite, with a `vqmovn` after it.
    """
    half, *_ = allowed = narrower(v.dtype)
    dtype = result_type(dtype, allowed, v)
    return simd.vqrshrn(v, shift, half) if dtype == half else vqmovn(vqrshrn(v, shift), dtype)


@intrinsic(lane_types("i", 16, 32, 64), lambda v, shift: v / 2**shift)
def vqrshrun(v: Lanes, shift: NarrowingShift) -> Array:
    """Shift right, to the nearest integer with ties up, and saturate to unsigned lanes of half the width."""
    return simd.vqrshrn(v, shift, resized(v.dtype, 0.5, "u"))
