"""Pooling in ACL 53.2, which has a fixed-point assembly kernel for an NHWC max pool that requantizes."""

from collections.abc import Iterator
from functools import partial

from ...checks import INT32, Array
from ...formats import BYTE_TYPES, Quant, zero_point
from ...kernel import Kernel
from ...multiplier import split_one
from ...parameters.pooling import Pooling
from ...simd import vadd, vmovl, vsub
from ..common.sequences import Narrow, narrow_to, scale_pair
from ..common.verified import NEON_53
from ..neon import pool2d as neon
from ..target import Entry
from .output_stage import rescale_ties_up


def quantized(narrow: Narrow, p: Pooling) -> Kernel:
    """The 8-bit kernel: that assembly kernel where it applies, and otherwise 24.11's."""
    if p.quants and p.requantizes and (p.layout, p.kind) == ("NHWC", "max"):
        return nhwc_requantizing_max(narrow, p, *p.quants)
    return neon.quantized(narrow, p)


def nhwc_requantizing_max(narrow: Narrow, p: Pooling, source: Quant, out: Quant) -> Kernel:
    """The kernel that converts each window's maximum to the output's quantization, in fixed point."""
    source_scale, out_scale = scale_pair(source, out)
    multiplier, shift = split_one(float(source_scale / out_scale))

    def body(maximum: Array, cells: neon.Cells) -> Array:
        v = rescale_ties_up(vsub(vmovl(maximum, INT32), zero_point(source)), multiplier, shift)
        return narrow(vadd(v, zero_point(out)), p.dtype)

    function = f"a64_{'u8' if p.dtype.kind == 'u' else 's8'}q_nhwc_max_generic_depthfirst"
    citation = f"{function}/generic.cpp: {function}_impl"
    return Kernel("NHWC requantizing assembly", citation, body, parameters={"multiplier": multiplier, "shift": shift})


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `pool2d`: a kernel for each pair of data types that the target has."""
    yield from neon.entries()
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, narrow_to(data_type)), NEON_53)
