"""Dequantization. The difference from the zero point is exact in float32, so only the product rounds."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array, Value
from ...formats import ASYMMETRIC_TYPES, FLOAT_TYPES, SYMMETRIC_TYPES, DataType, zero_point
from ...kernel import LANES, Kernel
from ...parameters.conversions import Dequantization
from ...simd import vcvt_float, vmul, vsub
from ..common.verified import DEFINITION, NEON, SCALAR_FUNCTION, unless_half
from ..target import Entry


def dequantize(p: Dequantization) -> Kernel:
    """The kernel that computes scale * (value - zero point)."""
    offset = np.float32(zero_point(p.source))

    def body(v: Array, scale: Value) -> Array:
        v = vcvt_float(v)
        v = vmul(vsub(v, offset) if offset else v, scale)
        return v if p.dtype == FLOAT32 else vcvt_float(v, p.dtype)

    def leftover(s: Array, scale: Value) -> Array:
        s = scalar.to_float(s)
        s = scalar.multiply(scalar.subtract(s, offset) if offset else s, scale)
        return s if p.dtype == FLOAT32 else scalar.to_float(s, p.dtype)

    citation = "dequantize/generic/neon/impl.h: run_dequantization_core"
    lanes = LANES // p.source.data_type.dtype.itemsize
    return Kernel("dequantize", citation, body, leftover, lanes, constants={"scale": p.source.scale_for(p.shape)})


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `dequantize`: a kernel for each pair of data types that the target has."""
    for source, out in product(ASYMMETRIC_TYPES + SYMMETRIC_TYPES, FLOAT_TYPES):
        if source is DataType.QASYMM16:  # which the library has only as a scalar function, to float32
            yield Entry(source, out, dequantize, SCALAR_FUNCTION if out is DataType.F32 else DEFINITION)
        else:
            yield Entry(source, out, dequantize, unless_half(NEON, out))
