"""Quantization and requantization."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ... import scalar
from ...checks import FLOAT16, Array
from ...formats import ASYMMETRIC_TYPES, BYTE_TYPES, DataType, zero_point
from ...kernel import Kernel
from ...parameters.conversions import Quantization, Requantization
from ..common.sequences import as_float, round_then_offset
from ..common.verified import HALF_SOURCE, OPENCL
from ..neon.quantize import folded, symmetric_entries
from ..target import Entry

_CITATION = "quantization_layer.cl: quantization_layer"


def from_float(p: Quantization) -> Kernel:
    """The kernel that computes round(x / scale) + zero point, with ties to even."""
    offset = zero_point(p.out)

    def work_item(s: Array) -> Array:
        steps = scalar.divide(as_float(s), p.out.scale)
        return round_then_offset(steps, offset, p.out.data_type.dtype, scalar.round_even)

    return Kernel("quantize", _CITATION, work_item, lanes=1)


def from_half(p: Quantization) -> Kernel:
    """The kernel for F16 input. Rows of eight or more divide in half precision, if the scale is a normal half."""
    scale, offset = p.out.scale.astype(FLOAT16), zero_point(p.out)
    if p.shape[-1:] < (8,) or not 2.0**-14 <= scale < np.inf:
        return from_float(p)

    def work_item(s: Array) -> Array:
        steps = scalar.to_float(scalar.divide(s, scale))
        return round_then_offset(steps, offset, p.out.data_type.dtype, scalar.round_even)

    return Kernel("quantize in half precision", _CITATION, work_item, lanes=1, parameters={"divisor": scale})


def requantize(p: Requantization) -> Kernel:
    """The kernel that converts 8 bits to another quantization, by round(value / scale + offset)."""
    scale, offset = folded(p)

    def work_item(s: Array) -> Array:
        steps = scalar.add(scalar.divide(scalar.to_float(s), scale), offset)
        return scalar.saturate(scalar.round_even(steps), p.out.data_type.dtype)

    return Kernel("requantize", _CITATION, work_item, lanes=1, parameters={"divisor": scale, "float_addend": offset})


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `quantize`: a kernel for each pair of data types that the target has."""
    for out in ASYMMETRIC_TYPES:
        yield Entry(DataType.F32, out, from_float, OPENCL)
        yield Entry(DataType.F16, out, from_half, HALF_SOURCE)
    for source, out in product(BYTE_TYPES, ASYMMETRIC_TYPES):
        yield Entry(source, out, requantize, OPENCL)
    yield from symmetric_entries()
