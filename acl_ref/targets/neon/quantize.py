"""Quantization and requantization. Lanes multiply by a reciprocal, and the leftover loop divides."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import INT32, Array, Dtype, Value
from ...formats import ASYMMETRIC_TYPES, BYTE_TYPES, FLOAT_TYPES, SYMMETRIC_TYPES, DataType, zero_point
from ...hooks import hookable
from ...kernel import Kernel
from ...parameters.conversions import Quantization, Requantization
from ...simd import vadd, vcvt_float, vcvtn, vmovl, vqadd_narrow
from ..common.sequences import (
    Narrow,
    Rounding,
    as_float,
    narrow_to,
    round_then_offset,
    scale_pair,
    vas_float,
    vround_then_offset,
    vtimes_reciprocal,
)
from ..common.verified import DEFINITION, NEON, SCALAR_FUNCTION, unless_half
from ..target import Entry


class Roundings(NamedTuple):
    """How a float becomes an integer, which is all that Armv7's build of these kernels changes."""

    lanes: Rounding
    leftover: Rounding


TO_EVEN = Roundings(vcvtn, scalar.round_even)


def with_integer_offset(
    name: str, scale: np.float32, offset: int, dtype: Dtype, rounding: Roundings = TO_EVEN
) -> Kernel:
    """The kernel that computes round(x / scale) + offset, saturated to `dtype`."""

    def body(v: Array) -> Array:
        steps = vtimes_reciprocal(vas_float(v), scale)
        return vround_then_offset(steps, offset, dtype, rounding.lanes)

    def leftover(s: Array) -> Array:
        steps = scalar.divide(as_float(s), scale)
        return round_then_offset(steps, offset, dtype, rounding.leftover)

    citation = f"quantize/generic/neon/impl.h: run_quantize_qasymm{8 * dtype.itemsize}"
    return Kernel(name, citation, body, leftover, parameters={"divisor": scale, "addend": offset})


def to_asymmetric(p: Quantization) -> Kernel:
    """The kernel that quantizes floats to a type with a zero point."""
    return with_integer_offset("quantize", p.out.scale, zero_point(p.out), p.out.data_type.dtype)


def to_symmetric(p: Quantization) -> Kernel:
    """The scalar kernel that quantizes floats to a symmetric type, with ties away from zero."""

    def element(s: Array, scale: Value) -> Array:
        steps = scalar.divide(as_float(s), scale)
        return round_then_offset(steps, 0, p.out.data_type.dtype, scalar.round_away)

    citation = f"QuantizationInfo.h: quantize_{p.out.data_type.lower()}"
    return Kernel("symmetric quantize", citation, element, lanes=1, constants={"scale": p.out.scale_for(p.shape)})


def scale_and_input_share(p: Requantization) -> tuple[np.float32, np.float32]:
    """The one scale that stands for both, and the input's zero point in the output's steps."""
    source_scale, out_scale = scale_pair(p.source, p.out)
    return out_scale / source_scale, np.float32(zero_point(p.source)) * source_scale / out_scale


@hookable
def folded(p: Requantization) -> tuple[np.float32, np.float32]:
    """Fold both quantizations into one (scale, offset), so that result = value / scale + offset."""
    scale, input_share = scale_and_input_share(p)
    return scale, np.float32(zero_point(p.out)) - input_share


@hookable
def folded_to_integer(p: Requantization) -> tuple[np.float32, int]:
    """As `folded`, with the input's share of the offset rounded to even."""
    scale, input_share = scale_and_input_share(p)
    return scale, zero_point(p.out) - round(input_share)


def with_float_offset(narrow: Narrow, p: Requantization, rounding: Roundings = TO_EVEN) -> Kernel:
    """The kernel that requantizes by round(value / scale + offset), with both quantizations folded into those two."""
    scale, offset = folded(p)
    dtype = p.out.data_type.dtype

    def body(v: Array) -> Array:
        steps = vadd(vtimes_reciprocal(vcvt_float(v), scale), offset)
        return narrow(rounding.lanes(steps), dtype)

    def leftover(s: Array) -> Array:
        steps = scalar.add(scalar.divide(scalar.to_float(s), scale), offset)
        return scalar.saturate(rounding.leftover(steps), dtype)

    citation = "quantize/generic/neon/impl.h: run_quantize_qasymm8"
    return Kernel("requantize", citation, body, leftover, parameters={"divisor": scale, "float_addend": offset})


def offset_only(p: Requantization) -> Kernel:
    """The kernel that requantizes between equal scales, which only moves the zero point."""
    offset, dtype = zero_point(p.out) - zero_point(p.source), p.out.data_type.dtype

    def body(v: Array) -> Array:
        return vqadd_narrow(vmovl(v, INT32), offset, dtype)

    def leftover(s: Array) -> Array:
        return scalar.add_saturate(scalar.widen(s, INT32), offset, dtype)

    citation = "quantize/generic/neon/impl.h: run_requantize_offset_only"
    return Kernel("requantize with equal scales", citation, body, leftover, parameters={"addend": offset})


def requantize(narrow: Narrow, p: Requantization) -> Kernel:
    """The kernel that converts between two 8-bit quantizations."""
    return offset_only(p) if p.source.scale == p.out.scale else with_float_offset(narrow, p)


def requantize_to_16(p: Requantization) -> Kernel:
    """The kernel that converts 8 bits to QASYMM16, with the folded offset rounded to an integer."""
    return with_integer_offset("requantize to 16 bits", *folded_to_integer(p), p.out.data_type.dtype)


def symmetric_entries() -> Iterator[Entry]:
    """The entries for the symmetric types, which the library has only as scalar functions of float32."""
    for out in SYMMETRIC_TYPES:
        yield Entry(DataType.F32, out, to_symmetric, SCALAR_FUNCTION)
        yield Entry(DataType.F16, out, to_symmetric, DEFINITION)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `quantize`: a kernel for each pair of data types that the target has."""
    for source, out in product(FLOAT_TYPES, ASYMMETRIC_TYPES):
        yield Entry(source, out, to_asymmetric, unless_half(NEON, source))
    for source, out in product(BYTE_TYPES, ASYMMETRIC_TYPES):
        yield Entry(source, out, partial(requantize, narrow_to(out)) if out in BYTE_TYPES else requantize_to_16, NEON)
    yield from symmetric_entries()
