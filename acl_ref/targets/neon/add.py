"""Addition of two tensors. With `sign` -1 the same kernels subtract. Every loop takes (a, b)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import INT32, Array, Dtype, Value
from ...formats import BYTE_TYPES, FLOAT_TYPES, zero_point
from ...hooks import hookable, implementation, standing_for
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ...simd import vadd, vcvt_float, vcvtn, vmla, vmovl, vqrshrn, vsub
from ..common.exponentials import MultiplyAdd, fused
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON, unless_half
from ..target import Entry

FRACTION_BITS = 11
_FIXED_POINT_ONE = np.float32(2**FRACTION_BITS)


class Folded(NamedTuple):
    """The three quantizations folded into result = a * a_scale + b * b_scale + offset.

    If one input has a single column that is repeated along each row, it is b here.
    """

    a_scale: np.float32
    b_scale: np.float32
    offset: np.float32
    b_repeats: bool
    dtype: Dtype

    @property
    def factors(self) -> dict[str, Value]:
        """The three floats, as `kernel_parameters` names them."""
        return {"a_factor": self.a_scale, "b_factor": self.b_scale, "float_addend": self.offset}

    @property
    def fits_fixed_point(self) -> bool:
        """Whether both scales fit a signed 16-bit number with 11 fractional bits."""
        return bool(max(abs(self.a_scale), abs(self.b_scale)) <= 15)


def fold(sign: int, p: PairQuants, multiply_add: MultiplyAdd) -> Folded:
    """Fold the three quantizations into two scales and an offset, in float32.

    `multiply_add` is what the compiler makes of a scalar total + a * b.
    """
    a_scale, b_scale = p.a.scale / p.out.scale, sign * p.b.scale / p.out.scale
    a_offset, b_offset, out_offset = np.array([[zero_point(q)] for q in (p.a, p.b, p.out)], np.float32)
    offset = multiply_add(multiply_add(out_offset, a_offset, -a_scale), b_offset, -b_scale)[0]
    scales = (b_scale, a_scale) if p.repeated == "a" else (a_scale, b_scale)
    return Folded(*scales, offset, p.repeated is not None, p.out.data_type.dtype)


def with_repeated_input_second(kernel: Kernel, p: PairQuants) -> Kernel:
    """The library swaps its inputs if `a` is the one that is repeated along a row. This undoes that for the caller."""
    if p.repeated != "a":
        return kernel
    other_input = {"a_": "b_", "b_": "a_"}
    parameters = {other_input.get(name[:2], name[:2]) + name[2:]: value for name, value in kernel.parameters.items()}
    return replace(kernel.with_each_loop(lambda loop: lambda a, b: loop(b, a)), parameters=parameters)


def quantized(sign: int, narrow: Narrow, p: PairQuants) -> Kernel:
    """The 8-bit kernel: in fixed point if the scales fit, and otherwise in float32."""
    folded = fold(sign, p, fused)  # the compiler fuses scalar products and sums, though not vector ones
    kernel = fixed_point(folded) if folded.fits_fixed_point else floating_point(narrow, folded)
    return with_repeated_input_second(kernel, p)


@hookable
def drop_fraction(total: Array, dtype: Dtype) -> Array:
    """Round away the 11 fractional bits in two goes: 3 on the way to 16-bit lanes, and then the other 8."""
    return vqrshrn(vqrshrn(total, 3, np.dtype(f"{dtype.kind}2")), FRACTION_BITS - 3, dtype)


@standing_for(drop_fraction)
def scalar_drop_fraction(total: Array, dtype: Dtype) -> Array:
    """`drop_fraction` as the leftover loop does it."""
    halfway = scalar.shift_saturate(total, 3, np.dtype(f"{dtype.kind}2"))
    return scalar.shift_saturate(halfway, FRACTION_BITS - 3, dtype)


def fixed_point(p: Folded) -> Kernel:
    """The kernel that adds in integers, with the scales and the offset rounded to 11 fractional bits."""
    reals = np.array([p.a_scale, p.b_scale, p.offset])
    a_scale, b_scale, offset = implementation(scalar.round_away)(reals * _FIXED_POINT_ONE)

    def row_start(b: Array) -> Array:
        """The offset plus the repeated input's share. That is computed once for a row, from the float scale."""
        scaled = scalar.multiply(scalar.to_float(b), p.b_scale * _FIXED_POINT_ONE)
        return scalar.add(scalar.round_away(scaled), offset)

    def body(a: Array, b: Array) -> Array:
        start = row_start(b) if p.b_repeats else vmla(offset, vmovl(b, INT32), b_scale)
        return drop_fraction(vmla(start, vmovl(a, INT32), a_scale), p.dtype)

    def leftover(a: Array, b: Array) -> Array:
        start = row_start(b) if p.b_repeats else scalar.multiply_add(offset, scalar.widen(b, INT32), b_scale)
        return scalar_drop_fraction(scalar.multiply_add(start, scalar.widen(a, INT32), a_scale), p.dtype)

    citation = "add/generic/neon/impl.cpp: add_sub_q8_neon_fixedpoint"
    parameters = {"a_multiplier": a_scale, "b_multiplier": b_scale, "addend": offset, "shift": FRACTION_BITS}
    return Kernel("fixed-point add", citation, body, leftover, parameters=p.factors | parameters)


@hookable
def repeated_term(offset: np.float32, b: Array, b_scale: np.float32) -> Array:
    """The offset plus the repeated input's share, which all the lanes of a row start from."""
    return scalar.fma(offset, b, b_scale)


def floating_point(narrow: Narrow, p: Folded) -> Kernel:
    """The kernel that adds in float32, for scale ratios above 15."""

    def body(a: Array, b: Array) -> Array:
        a, b = vcvt_float(a), vcvt_float(b)
        if p.b_repeats:
            total = vmla(repeated_term(p.offset, b, p.b_scale), a, p.a_scale)
        else:
            total = vmla(vmla(p.offset, a, p.a_scale), b, p.b_scale)
        return narrow(vcvtn(total), p.dtype)

    def leftover(a: Array, b: Array) -> Array:
        a, b = scalar.to_float(a), scalar.to_float(b)
        if p.b_repeats:
            total = scalar.fma(scalar.fma(p.offset, b, p.b_scale), a, p.a_scale)
        else:
            total = scalar.add(scalar.fma(scalar.multiply(b, p.b_scale), a, p.a_scale), p.offset)
        return scalar.saturate(scalar.round_away(total), p.dtype)

    citation = "add/generic/neon/impl.cpp: add_sub_qasymm8_neon"
    return Kernel("floating-point add", citation, body, leftover, parameters=p.factors)


def of_floats(sign: int, _: None) -> Kernel:
    """The kernel for float tensors."""
    if sign < 0:
        return Kernel("float subtract", "sub/neon/impl.h: sub_same_neon", vsub, scalar.subtract)
    return Kernel("float add", "add/generic/neon/impl.h: add_same_neon", vadd, scalar.add)


def entries(sign: int = 1) -> Iterator[Entry]:
    """The dispatcher's entries for `add`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, sign, narrow_to(data_type)), NEON)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, partial(of_floats, sign), unless_half(NEON, data_type))
