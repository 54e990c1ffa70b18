"""Addition of two tensors. Every loop takes (a, b)."""

from typing import NamedTuple

import numpy as np

from .. import scalar
from ..checks import Array, Dtype
from ..formats import Quant
from ..lanes import Kernel, Loop
from ..neon import INT32, vadd, vcvt_float, vcvtn, vmla, vmovl, vqrshrn
from ..steps import implementation, step
from .quantize import divided, real_values, zero_point

_FRACTION_BITS = 11
_ONE = np.float32(2**_FRACTION_BITS)


class Addition(NamedTuple):
    a: Quant
    b: Quant
    out: Quant
    repeated: str | None  # "a" or "b", if that input has one column, which serves the whole row


class _Folded(NamedTuple):
    """result = a * a_scale + b * b_scale + offset, where b is the repeated input if there is one."""

    a_scale: np.float32
    b_scale: np.float32
    offset: np.float32


@step
def choose_neon(narrow: Loop, p: Addition) -> Kernel:
    a_scale, b_scale = p.a.scale / p.out.scale, p.b.scale / p.out.scale
    a_offset, b_offset, out_offset = np.array([[zero_point(q)] for q in (p.a, p.b, p.out)], np.float32)
    fma = implementation(scalar.fma)  # the compiler fuses scalar products and sums, though not vector ones
    offset = fma(fma(out_offset, a_offset, -a_scale), b_offset, -b_scale)[0]
    folded = _Folded(b_scale, a_scale, offset) if p.repeated == "a" else _Folded(a_scale, b_scale, offset)
    dtype = p.out.data_type.dtype
    if max(a_scale, b_scale) <= 15:  # both fit a signed 5.11 number
        kernel = _fixed_point(folded, dtype, p.repeated is not None)
    else:
        kernel = _floating_point(narrow, folded, dtype, p.repeated is not None)
    return kernel.with_each_loop(lambda loop: lambda a, b: loop(b, a)) if p.repeated == "a" else kernel


@step
def drop_fraction(total: Array, dtype: Dtype) -> Array:
    """From 11 fractional bits to none, rounding twice: 3 bits on the way to 16-bit lanes, then 8."""
    return vqrshrn(vqrshrn(total, 3, np.dtype(f"{dtype.kind}2")), _FRACTION_BITS - 3, dtype)


def _fixed_point(folded: _Folded, dtype: Dtype, b_repeats: bool) -> Kernel:
    a_scale, b_scale, offset = implementation(scalar.round_away)(np.array(folded) * _ONE)

    def body(a: Array, b: Array) -> Array:
        if b_repeats:  # scaled once a row, from the float scale
            start = vadd(scalar.round_away(scalar.multiply(scalar.to_float(b), folded.b_scale * _ONE)), offset)
        else:
            start = vmla(offset, vmovl(b, INT32), b_scale)
        return drop_fraction(vmla(start, vmovl(a, INT32), a_scale), dtype)

    return Kernel("fixed-point add", body, body)


@step
def repeated_term(offset: np.float32, b: Array, b_scale: np.float32) -> Array:
    """The repeated input's share of a row, which all its lanes start from."""
    return scalar.fma(offset, b, b_scale)


def _floating_point(narrow: Loop, folded: _Folded, dtype: Dtype, b_repeats: bool) -> Kernel:
    a_scale, b_scale, offset = folded

    def body(a: Array, b: Array) -> Array:
        a, b = vcvt_float(a), vcvt_float(b)
        if b_repeats:
            total = vmla(repeated_term(offset, b, b_scale), a, a_scale)
        else:
            total = vmla(vmla(offset, a, a_scale), b, b_scale)
        return narrow(vcvtn(total), dtype)

    def leftover(a: Array, b: Array) -> Array:
        a, b = scalar.to_float(a), scalar.to_float(b)
        if b_repeats:
            total = scalar.fma(scalar.fma(offset, b, b_scale), a, a_scale)
        else:
            total = scalar.add(scalar.fma(scalar.multiply(b, b_scale), a, a_scale), offset)
        return scalar.saturate(scalar.round_away(total), dtype)

    return Kernel("floating-point add", body, leftover)


@step
def on_opencl(p: Addition) -> Kernel:
    a_offset, b_offset, offset = zero_point(p.a), zero_point(p.b), np.float32(zero_point(p.out))

    def work_item(a: Array, b: Array) -> Array:
        total = scalar.add(real_values(a, a_offset, p.a.scale), real_values(b, b_offset, p.b.scale))
        return scalar.saturate(
            scalar.round_even(scalar.add(divided(total, p.out.scale), offset)), p.out.data_type.dtype
        )

    return Kernel("add", work_item, lanes=1)


def of_floats() -> Kernel:
    return Kernel("float add", vadd, vadd, stores=True)
