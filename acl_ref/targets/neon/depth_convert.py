"""Conversion between plain integer, float and fixed-point types. Lanes and leftover always agree."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations

import numpy as np

from ... import scalar
from ...checks import INT32, Array
from ...formats import FIXED_POINT_TYPES, PLAIN_TYPES, DataType
from ...kernel import Kernel
from ...parameters.conversions import Conversion
from ...simd import vcvt, vcvt_float, vmovl, vmovn, vqmovn, vrshr, vshl, vshr
from ..common.sequences import Narrow, as_float, narrow_to, vas_float
from ..common.verified import NEON, OPENCL, RECORDED_IN_17_12, SOURCE_OF_17_12, unless_half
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
    """The kernel that converts to an integer type that is no wider: shift right, and then saturate or wrap."""

    def body(v: Array) -> Array:
        v = vshr(v, p.shift) if p.shift else v
        return narrow(v, p.dtype) if p.policy == "saturate" else vmovn(v, p.dtype)

    def leftover(s: Array) -> Array:
        s = scalar.shift_right(s, p.shift) if p.shift else s
        return scalar.saturate(s, p.dtype) if p.policy == "saturate" else scalar.wrap(s, p.dtype)

    return Kernel("narrow", _CITATION, body, leftover)


def widening(narrow: Narrow | None, p: Conversion) -> Kernel:
    """The kernel that converts to a wider integer type, and then shifts left.

    `narrow` is given if the output is unsigned and the input is not, to saturate the negative values.
    """
    saturating = narrow if p.policy == "saturate" else None

    def body(v: Array) -> Array:
        v = saturating(v, p.dtype) if saturating else vmovl(v, p.dtype)
        return vshl(v, p.shift) if p.shift else v

    def leftover(s: Array) -> Array:
        s = scalar.saturate(s, p.dtype) if saturating else scalar.widen(s, p.dtype)
        return scalar.shift_left(s, p.shift) if p.shift else s

    return Kernel("widen", _CITATION, body, leftover)


def to_float(p: Conversion) -> Kernel:
    """The kernel that converts to F32 or F16."""

    def body(v: Array) -> Array:
        return vcvt_float(v, p.dtype)

    def leftover(s: Array) -> Array:
        return scalar.to_float(s, p.dtype)

    return Kernel("convert to float", _CITATION, body, leftover)


def from_float(p: Conversion) -> Kernel:
    """The kernel that converts floats to integers. It truncates, and saturates under either policy."""

    def body(v: Array) -> Array:
        return vcvt(vas_float(v), p.dtype)

    def leftover(s: Array) -> Array:
        return scalar.truncate(as_float(s), p.dtype)

    return Kernel("convert from float", _CITATION, body, leftover)


def to_fixed_point(p: Conversion) -> Kernel:
    """The kernel that converts F32 to QS8 or QS16, with ties away from zero."""

    def element(s: Array) -> Array:
        steps = scalar.multiply(s, np.float32(2**p.more_fraction_bits))
        return scalar.saturate(scalar.round_by_half(steps), p.dtype)

    return Kernel("convert to fixed point", "early releases' FixedPoint.inl: sqcvt_qs8_f32", element, lanes=1)


def from_fixed_point(p: Conversion) -> Kernel:
    """The kernel that converts QS8 or QS16 to F32."""

    def element(s: Array) -> Array:
        return scalar.multiply(scalar.to_float(s), np.float32(2.0**p.more_fraction_bits))

    return Kernel("convert from fixed point", "early releases' FixedPoint.inl: scvt_f32_qs8", element, lanes=1)


def move_fixed_point(p: Conversion) -> Kernel:
    """The kernel that changes the number of fractional bits, as vqrshl does: ties go up, and results saturate."""
    bits = p.more_fraction_bits

    def body(v: Array) -> Array:
        wide = vmovl(v, INT32)
        return vqmovn(vshl(wide, bits) if bits >= 0 else vrshr(wide, -bits), p.dtype)

    return Kernel("move the fixed point", "17.12's NEDepthConvertLayerKernel.cpp: run", body)


def _builder(source: DataType, out: DataType) -> KernelBuilder:
    """Choose among the kernels for a pair of plain types."""
    if out.is_float or source.is_float:
        return to_float if out.is_float else from_float
    narrow = narrow_to(out) if source.min < 0 else vqmovn
    if out.dtype.itemsize <= source.dtype.itemsize:
        return partial(narrowing, narrow)
    return partial(widening, narrow if source.min < out.min else None)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `depth_convert`: a kernel for each pair of data types that the target has."""
    for source, out in permutations(PLAIN_TYPES.values(), 2):
        verified = NEON if out in _ON_NEON.get(source, "").split() else OPENCL
        yield Entry(source, out, _builder(source, out), unless_half(verified, source, out))
    for fixed in FIXED_POINT_TYPES:
        yield Entry(DataType.F32, fixed, to_fixed_point, RECORDED_IN_17_12)
        yield Entry(fixed, DataType.F32, from_fixed_point, RECORDED_IN_17_12)
        yield Entry(fixed, fixed, move_fixed_point, SOURCE_OF_17_12)
