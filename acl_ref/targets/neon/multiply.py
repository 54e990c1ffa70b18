"""Multiplication of two tensors. Every loop takes (a, b)."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import INT32, INT32_MIN, Array, Value
from ...errors import bad_value
from ...formats import BYTE_TYPES, FLOAT_TYPES, DataType, zero_point
from ...hooks import hookable, standing_for
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ...simd import vmla, vmovl, vmul, vqrshrn, vshr, vsub
from ..common.sequences import real_value
from ..common.verified import NEON, unless_half
from ..target import Entry
from .real_values import AARCH64, Architecture, quantize, vdequantize, vquantize

FRACTION_BITS = 18


def real_multiplier(p: PairQuants) -> np.float32:
    """What one unit of the integer product is worth in output steps, in float32."""
    return np.float32(p.a.scale * p.b.scale / p.out.scale)


def fits_fixed_point(p: PairQuants) -> bool:
    """Whether the highest possible result fits an int32 with 18 fractional bits."""
    return bool(real_multiplier(p) * np.float32(2**16) + np.float32(p.out.offset) <= 8191)


@hookable
def to_fixed_point(real: np.float32) -> int:
    """A real as an integer with 18 fractional bits. It truncates, so a small one loses much of its precision."""
    return int(real * 2**FRACTION_BITS)


@hookable
def kept_in_range(product: Array, multiplier: np.int32, offset: np.int32) -> Array:
    """Raise the products so far that multiplying them cannot overflow int32. Those saturate all the same.

    The library checks only that the highest result fits, which is a defect.
    """
    lowest = -((int(offset) - INT32_MIN) // max(int(multiplier), 1))
    return np.maximum(product, max(lowest, INT32_MIN))


@hookable
def drop_fraction(total: Array, out: DataType) -> Array:
    """Drop the 18 fractional bits: 8 are cut off, 8 rounded on the way to 16-bit lanes, and the last 2 rounded."""
    quarters = vqrshrn(vshr(total, 8), 8, np.dtype(f"{out.dtype.kind}2"))
    return vqrshrn(quarters, 2, out.dtype)


@standing_for(drop_fraction)
def scalar_drop_fraction(total: Array, out: DataType) -> Array:
    """`drop_fraction` as the leftover loop does it."""
    quarters = scalar.shift_saturate(scalar.shift_right(total, 8), 8, np.dtype(f"{out.dtype.kind}2"))
    return scalar.shift_saturate(quarters, 2, out.dtype)


def fixed_point(p: PairQuants) -> Kernel:
    """The 8-bit kernel that multiplies in integers, with 18 fractional bits."""
    a_offset, b_offset = zero_point(p.a), zero_point(p.b)
    multiplier = np.int32(to_fixed_point(real_multiplier(p)))
    offset = np.int32(zero_point(p.out) << FRACTION_BITS)

    def body(a: Array, b: Array) -> Array:
        product = vmul(vsub(vmovl(a, INT32), a_offset), vsub(vmovl(b, INT32), b_offset))
        total = vmla(offset, kept_in_range(product, multiplier, offset), multiplier)
        return drop_fraction(total, p.out.data_type)

    def leftover(a: Array, b: Array) -> Array:
        a, b = scalar.subtract(scalar.widen(a, INT32), a_offset), scalar.subtract(scalar.widen(b, INT32), b_offset)
        total = scalar.multiply_add(offset, kept_in_range(scalar.multiply(a, b), multiplier, offset), multiplier)
        return scalar_drop_fraction(total, p.out.data_type)

    citation = "CpuMulKernel.cpp: mul_q8_neon_fixedpoint"
    parameters: dict[str, Value] = {"multiplier": multiplier, "addend": offset, "shift": FRACTION_BITS}
    return Kernel("fixed-point multiply", citation, body, leftover, parameters=parameters)


def floating_point(cpu: Architecture, p: PairQuants) -> Kernel:
    """The kernel that dequantizes both inputs, multiplies in float32, and quantizes."""
    is_16_bit = p.out.data_type is DataType.QSYMM16
    scalar_rounding = scalar.round_even if is_16_bit else scalar.round_away

    def body(a: Array, b: Array) -> Array:
        return vquantize(vmul(vdequantize(a, p.a), vdequantize(b, p.b)), p.out, cpu.vround)

    def leftover(a: Array, b: Array) -> Array:
        a, b = real_value(a, zero_point(p.a), p.a.scale), real_value(b, zero_point(p.b), p.b.scale)
        return quantize(scalar.multiply(a, b), p.out, scalar_rounding)

    function = "mul_saturate_QSYMM16_QSYMM16_QSYMM16" if is_16_bit else "mul_saturate_quantized_8"
    return Kernel("floating-point multiply", f"CpuMulKernel.cpp: {function}", body, leftover)


def of_bytes(p: PairQuants) -> Kernel:
    """The 8-bit kernel: in fixed point if the results fit, and otherwise in float32."""
    return fixed_point(p) if fits_fixed_point(p) else floating_point(AARCH64, p)


def of_16_bits(cpu: Architecture, p: PairQuants) -> Kernel:
    """The QSYMM16 kernel. The library has none for an input that is repeated along a row."""
    if p.repeated:
        raise bad_value(f"the last axis of {p.repeated}", 1, "as long as the other input's, for QSYMM16 on Neon")
    return floating_point(cpu, p)


def of_floats(_: None) -> Kernel:
    """The kernel for float tensors."""
    return Kernel("float multiply", "mul/generic/neon/fp32.cpp: mul_F32_F32_F32", vmul, scalar.multiply, lanes=4)


def entries(cpu: Architecture = AARCH64, byte_kernel: Callable[[PairQuants], Kernel] = of_bytes) -> Iterator[Entry]:
    """The dispatcher's entries for `multiply`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, byte_kernel, NEON)
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, partial(of_16_bits, cpu), NEON)
    for data_type in FLOAT_TYPES:
        yield Entry(data_type, data_type, of_floats, unless_half(NEON, data_type))
