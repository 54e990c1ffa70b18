"""Quantization in ACL 53.2, which is 24.11's with a vector kernel for a scale for each channel."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import Array, Value
from ...formats import DataType
from ...kernel import Kernel
from ...parameters.conversions import Quantization
from ...simd import vcvta
from ..common.sequences import round_then_offset, vround_then_offset, vtimes_reciprocal
from ..common.verified import NEON_53
from ..neon import quantize as neon
from ..neon.quantize import to_symmetric
from ..target import Entry


def per_channel(p: Quantization) -> Kernel:
    """The kernel for a scale for each channel. Ties go away from zero in the lanes, and to even in the leftover."""
    dtype = p.out.data_type.dtype

    def body(v: Array, scale: Value) -> Array:
        return vround_then_offset(vtimes_reciprocal(v, scale), 0, dtype, vcvta)

    def leftover(s: Array, scale: Value) -> Array:
        return round_then_offset(scalar.divide(s, scale), 0, dtype, scalar.round_even)

    source = "quantize/generic/neon/impl.h: run_quantize_qsymm8_per_channel"
    scales = np.reshape(p.out.scale, (-1, 1))  # along `p.planes`: a vector never spans channels
    return Kernel("per-channel quantize", source, body, leftover, constants={"scale": scales})


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `quantize`: a kernel for each pair of data types that the target has."""
    yield from neon.entries()
    yield Entry(DataType.F32, DataType.QSYMM8, to_symmetric, NEON_53)
    yield Entry(DataType.F32, DataType.QSYMM8_PER_CHANNEL, per_channel, NEON_53)
