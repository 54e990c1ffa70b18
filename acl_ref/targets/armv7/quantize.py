"""Quantization and requantization truncate, in the lanes and in the leftover loop."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from ... import scalar
from ...formats import ASYMMETRIC_TYPES, BYTE_TYPES, SYMMETRIC_TYPES, DataType, zero_point
from ...hooks import standing_for
from ...kernel import Kernel
from ...parameters.conversions import Quantization, Requantization
from ...simd import vcvt
from ..common.sequences import (
    Narrow,
    narrow_to,
    scale_pair,
)
from ..common.verified import ARMV7, ARMV7_SCALAR_FUNCTION
from ..neon import dequantize
from ..neon import quantize as neon
from ..target import Entry

TRUNCATING = neon.Roundings(vcvt, scalar.truncate)


def to_asymmetric(p: Quantization) -> Kernel:
    """The kernel that quantizes floats. It truncates before it adds the zero point, so values move toward real 0."""
    return neon.with_integer_offset("quantize", p.out.scale, zero_point(p.out), p.out.data_type.dtype, TRUNCATING)


def requantize(narrow: Narrow, p: Requantization) -> Kernel:
    """The kernel between 8-bit quantizations. It adds the zero point first, so values move toward stored 0."""
    return neon.offset_only(p) if p.source.scale == p.out.scale else neon.with_float_offset(narrow, p, TRUNCATING)


@standing_for(neon.folded_to_integer)
def folded_to_integer(p: Requantization) -> tuple[np.float32, int]:
    """Fold both quantizations into one (scale, offset), rounding the input's share of the offset away from zero."""
    source_scale, out_scale = scale_pair(p.source, p.out)
    input_share = float(np.float32(zero_point(p.source)) * source_scale / out_scale)
    return out_scale / source_scale, zero_point(p.out) - int(input_share + np.copysign(0.5, input_share))


def requantize_to_16(p: Requantization) -> Kernel:
    """The kernel that converts 8 bits to QASYMM16."""
    return neon.with_integer_offset("requantize to 16 bits", *folded_to_integer(p), p.out.data_type.dtype, TRUNCATING)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `quantize`: a kernel for each pair of data types that the target has."""
    for out in ASYMMETRIC_TYPES:
        yield Entry(DataType.F32, out, to_asymmetric, ARMV7)
    for source, out in product(BYTE_TYPES, ASYMMETRIC_TYPES):
        yield Entry(source, out, partial(requantize, narrow_to(out)) if out in BYTE_TYPES else requantize_to_16, ARMV7)
    for out in SYMMETRIC_TYPES:
        yield Entry(DataType.F32, out, neon.to_symmetric, ARMV7_SCALAR_FUNCTION)


def dequantize_entries() -> Iterator[Entry]:
    """The entries of dequantization, which is as on AArch64. For QASYMM16 the library has only a scalar function."""
    yield from dequantize.entries()
    yield Entry(DataType.QASYMM16, DataType.F32, dequantize.dequantize, ARMV7_SCALAR_FUNCTION)
