"""Conversion between plain integer, float and fixed-point types. Lanes and leftover always agree."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import FIXED_POINT_TYPES, PLAIN_TYPES, DataType
from ...kernel import Kernel
from ...neon import vcvt, vcvt_float, vmovl, vmovn, vqmovn, vshl, vshr
from ...parameters.conversions import Conversion
from ..common.sequences import Narrow, as_float, narrow_to, vas_float
from ..common.verified import DEFINITION, NEON, OPENCL, unless_half
from ..target import Entry, KernelBuilder

_CITATION = "CpuCastKernel.cpp: run_op"
# The library has these on Neon. It has the other pairs on OpenCL, and Neon shares their definition.
_ON_NEON = {
    "U8": "U16 S16 S32 F16 F32",
    "S8": "S16 S32 F16 F32",
    "U16": "U8 U32",
    "S16": "U8 S8 S32",
    "S32": "U8 S8 F16 F32",
    "F16": "U8 S8 S32 F32",
    "F32": "U8 S8 S32 F16",
}


def narrowing(narrow: Narrow, p: Conversion) -> Kernel:
    """To an integer type that is no wider."""

    def body(v: Array) -> Array:
        v = vshr(v, p.shift) if p.shift else v
        return narrow(v, p.dtype) if p.policy == "saturate" else vmovn(v, p.dtype)

    def leftover(s: Array) -> Array:
        s = scalar.shift_right(s, p.shift) if p.shift else s
        return scalar.saturate(s, p.dtype) if p.policy == "saturate" else scalar.wrap(s, p.dtype)

    return Kernel("narrow", _CITATION, body, leftover)


def widening(narrow: Narrow | None, p: Conversion) -> Kernel:
    """To a wider integer type. `narrow` is there if it is unsigned and the source is not."""
    saturating = narrow if p.policy == "saturate" else None

    def body(v: Array) -> Array:
        v = saturating(v, p.dtype) if saturating else vmovl(v, p.dtype)
        return vshl(v, p.shift) if p.shift else v

    def leftover(s: Array) -> Array:
        s = scalar.saturate(s, p.dtype) if saturating else scalar.widen(s, p.dtype)
        return scalar.shift_left(s, p.shift) if p.shift else s

    return Kernel("widen", _CITATION, body, leftover)


def to_float(p: Conversion) -> Kernel:
    def body(v: Array) -> Array:
        return vcvt_float(v, p.dtype)

    def leftover(s: Array) -> Array:
        return scalar.to_float(s, p.dtype)

    return Kernel("convert to float", _CITATION, body, leftover)


def from_float(p: Conversion) -> Kernel:
    """Truncates, and saturates under either policy."""

    def body(v: Array) -> Array:
        return vcvt(vas_float(v), p.dtype)

    def leftover(s: Array) -> Array:
        return scalar.truncate(as_float(s), p.dtype)

    return Kernel("convert from float", _CITATION, body, leftover)


def to_fixed_point(p: Conversion) -> Kernel:
    def element(s: Array) -> Array:
        steps = scalar.multiply(s, np.float32(2**p.position))
        return scalar.saturate(scalar.round_by_half(steps), p.dtype)

    return Kernel("convert to fixed point", "early releases' FixedPoint.inl: sqcvt_qs8_f32", element, lanes=1)


def from_fixed_point(p: Conversion) -> Kernel:
    def element(s: Array) -> Array:
        return scalar.multiply(scalar.to_float(s), np.float32(2.0**-p.position))

    return Kernel("convert from fixed point", "early releases' FixedPoint.inl: scvt_f32_qs8", element, lanes=1)


def _builder(source: DataType, out: DataType) -> KernelBuilder:
    if out.is_float or source.is_float:
        return to_float if out.is_float else from_float
    narrow = narrow_to(out) if source.min < 0 else vqmovn
    if out.dtype.itemsize <= source.dtype.itemsize:
        return partial(narrowing, narrow)
    return partial(widening, narrow if source.min < out.min else None)


def entries() -> Iterator[Entry]:
    for source, out in permutations(PLAIN_TYPES.values(), 2):
        verified = NEON if out in _ON_NEON.get(source, "").split() else OPENCL
        yield Entry(source, out, _builder(source, out), unless_half(verified, source, out))
    for fixed in FIXED_POINT_TYPES:
        yield Entry(DataType.F32, fixed, to_fixed_point, DEFINITION)
        yield Entry(fixed, DataType.F32, from_fixed_point, DEFINITION)
