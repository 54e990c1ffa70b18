"""Quantization and requantization truncate, in the lanes and in the leftover loop."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from ... import scalar
from ...checks import Array, Dtype
from ...formats import ASYMMETRIC_TYPES, BYTE_TYPES, SYMMETRIC_TYPES, DataType, zero_point
from ...kernel import Kernel
from ...neon import vadd, vcvt, vcvt_float
from ...operators.quantize import Quantization, Requantization
from ...steps import standing_for
from ..common.sequences import (
    Narrow,
    as_float,
    narrow_to,
    round_then_offset,
    scale_pair,
    vas_float,
    vround_then_offset,
    vtimes_reciprocal,
)
from ..common.verified import ARMV7, ARMV7_SCALAR_FUNCTION
from ..neon import quantize as neon
from ..target import Row


def with_integer_offset(name: str, scale: np.float32, offset: int, dtype: Dtype) -> Kernel:
    """Truncates toward real 0."""

    def body(v: Array) -> Array:
        steps = vtimes_reciprocal(vas_float(v), scale)
        return vround_then_offset(steps, offset, dtype, vcvt)

    def leftover(s: Array) -> Array:
        steps = scalar.divide(as_float(s), scale)
        return round_then_offset(steps, offset, dtype, scalar.truncate)

    source = f"quantize/generic/neon/impl.h: run_quantize_qasymm{8 * dtype.itemsize}"
    return Kernel(name, source, body, leftover)


def to_asymmetric(p: Quantization) -> Kernel:
    return with_integer_offset("quantize", p.out.scale, zero_point(p.out), p.out.data_type.dtype)


def with_float_offset(narrow: Narrow, p: Requantization) -> Kernel:
    """Truncates toward stored 0."""
    (scale, offset), dtype = neon.folded(p), p.out.data_type.dtype

    def body(v: Array) -> Array:
        steps = vadd(vtimes_reciprocal(vcvt_float(v), scale), offset)
        return narrow(vcvt(steps), dtype)

    def leftover(s: Array) -> Array:
        steps = scalar.add(scalar.divide(scalar.to_float(s), scale), offset)
        return scalar.saturate(scalar.truncate(steps), dtype)

    return Kernel("requantize", "quantize/generic/neon/impl.h: run_quantize_qasymm8", body, leftover)


def requantize(narrow: Narrow, p: Requantization) -> Kernel:
    return neon.offset_only(p) if p.source.scale == p.out.scale else with_float_offset(narrow, p)


@standing_for(neon.folded_to_integer)
def folded_to_integer(p: Requantization) -> tuple[np.float32, int]:
    """Both quantizations as one, with the input's share of the offset rounded away from zero."""
    source_scale, out_scale = scale_pair(p.source, p.out)
    input_share = float(np.float32(zero_point(p.source)) * source_scale / out_scale)
    return out_scale / source_scale, zero_point(p.out) - int(input_share + np.copysign(0.5, input_share))


def requantize_to_16(p: Requantization) -> Kernel:
    return with_integer_offset("requantize to 16 bits", *folded_to_integer(p), p.out.data_type.dtype)


def rows() -> Iterator[Row]:
    for out in ASYMMETRIC_TYPES:
        yield Row(DataType.F32, out, to_asymmetric, ARMV7)
    for source, out in product(BYTE_TYPES, ASYMMETRIC_TYPES):
        yield Row(source, out, partial(requantize, narrow_to(out)) if out in BYTE_TYPES else requantize_to_16, ARMV7)
    for out in SYMMETRIC_TYPES:
        yield Row(DataType.F32, out, neon.to_symmetric, ARMV7_SCALAR_FUNCTION)
