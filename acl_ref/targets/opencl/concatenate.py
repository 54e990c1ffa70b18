"""Concatenation. The kernels for each axis, and for two and four inputs, all have the same arithmetic."""

from collections.abc import Iterator
from functools import partial

from ...checks import Array
from ...formats import BYTE_TYPES, FLOAT_TYPES, DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Part
from ..common.copies import copy, copy_only
from ..common.sequences import real_value
from ..common.verified import OPENCL, unless_half
from ..target import Entry
from .real_values import quantize

_COPY_CITATION = "concatenate.cl: concatenate_width"


def of_bytes(p: Part | None) -> Kernel:
    """The kernel for one 8-bit input: a copy, or a conversion by way of real values if its quantization differs."""
    if p is None:
        return copy(_COPY_CITATION)

    def work_item(s: Array) -> Array:
        return quantize(real_value(s, zero_point(p.source), p.source.scale), p.out)

    return Kernel("requantizing copy", "concatenate.cl: requantize", work_item, lanes=1)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `concatenate`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, of_bytes, OPENCL)
    for data_type in (DataType.QSYMM16, *FLOAT_TYPES):
        yield Entry(data_type, data_type, partial(copy_only, _COPY_CITATION), unless_half(OPENCL, data_type))
