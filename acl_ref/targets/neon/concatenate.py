"""Concatenation. The library has a kernel for each of four axes, and all have the same arithmetic."""

from collections.abc import Iterator
from functools import partial

from ...checks import Array
from ...formats import BYTE_TYPES, FLOAT_TYPES, DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Part
from ..common.copies import copy, copy_only
from ..common.sequences import real_value
from ..common.verified import NEON, unless_half
from ..target import Entry
from .real_values import AARCH64, Architecture, quantize, vdequantize, vquantize

_CITATION = "CpuConcatenateWidthKernel.cpp: run_op"


def of_bytes(cpu: Architecture, p: Part | None) -> Kernel:
    """The kernel for one 8-bit input: a copy, or a conversion by way of real values if its quantization differs."""
    if p is None:
        return copy(_CITATION)

    def body(v: Array) -> Array:
        return vquantize(vdequantize(v, p.source), p.out, cpu.vround)

    def leftover(s: Array) -> Array:
        return quantize(real_value(s, zero_point(p.source), p.source.scale), p.out)

    return Kernel("requantizing copy", _CITATION, body, leftover)


def entries(cpu: Architecture = AARCH64) -> Iterator[Entry]:
    """The dispatcher's entries for `concatenate`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(of_bytes, cpu), NEON)
    for data_type in (DataType.QSYMM16, *FLOAT_TYPES):
        yield Entry(data_type, data_type, partial(copy_only, _CITATION), unless_half(NEON, data_type))
