"""Subtraction. For 8 bits and floats it is addition's kernels, with b's scale negated. Every loop takes (a, b)."""

from collections.abc import Iterator

from ... import scalar
from ...checks import Array
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ...simd import vcvt_float, vcvtn, vfma
from ..common.sequences import real_value
from ..common.verified import NEON
from ..target import Entry
from . import add
from .real_values import quantize, vdequantize, vquantize

SOURCE_16 = "sub/neon/qsymm16.cpp: sub_qsymm16_neon"


def of_16_bits(p: PairQuants) -> Kernel:
    """The QSYMM16 kernel, which subtracts real values in float32.

    The compiler fuses one of the two products with the subtraction. A repeated input's product is rounded beforehand.
    """

    def body(a: Array, b: Array) -> Array:
        if p.repeated == "b":
            difference = vfma(-vdequantize(b, p.b), vcvt_float(a), p.a.scale)
        else:
            difference = vfma(vdequantize(a, p.a), vcvt_float(b), -p.b.scale)
        return vquantize(difference, p.out, vcvtn)

    def leftover(a: Array, b: Array) -> Array:
        if p.repeated == "a":
            difference = scalar.fma(real_value(a, 0, p.a.scale), scalar.to_float(b), -p.b.scale)
        else:
            difference = scalar.fma(-real_value(b, 0, p.b.scale), scalar.to_float(a), p.a.scale)
        return quantize(difference, p.out)

    return Kernel("16-bit subtract", SOURCE_16, body, leftover, lanes=8)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `subtract`: a kernel for each pair of data types that the target has."""
    yield from add.entries(sign=-1)
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, of_16_bits, NEON)
