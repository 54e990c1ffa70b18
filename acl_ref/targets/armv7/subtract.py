"""Subtraction. For 8 bits and floats it is addition's kernels, with b's scale negated. Every loop takes (a, b)."""

from collections.abc import Iterator

from ... import scalar
from ...checks import Array
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.pairwise import PairQuants
from ...simd import vcvt, vsub
from ..common.sequences import real_value
from ..common.verified import ARMV7
from ..neon.real_values import quantize, vdequantize, vquantize
from ..neon.subtract import SOURCE_16
from ..target import Entry
from . import add


def of_16_bits(p: PairQuants) -> Kernel:
    """The QSYMM16 kernel, which subtracts real values in float32."""

    def body(a: Array, b: Array) -> Array:
        return vquantize(vsub(vdequantize(a, p.a), vdequantize(b, p.b)), p.out, vcvt)

    def leftover(a: Array, b: Array) -> Array:
        return quantize(scalar.subtract(real_value(a, 0, p.a.scale), real_value(b, 0, p.b.scale)), p.out)

    return Kernel("16-bit subtract", SOURCE_16, body, leftover, lanes=8)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `subtract`: a kernel for each pair of data types that the target has."""
    yield from add.entries(sign=-1)
    yield Entry(DataType.QSYMM16, DataType.QSYMM16, of_16_bits, ARMV7)
