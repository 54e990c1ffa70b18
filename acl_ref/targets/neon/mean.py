"""The mean, one axis at a time. Every loop takes the sums along its axis."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import FLOAT32, INT32, Array, Dtype
from ...engine.mean import FLOAT_LANES, MeanKernel
from ...formats import BYTE_TYPES, DataType, Quant, zero_point
from ...hooks import hookable, implementation
from ...kernel import Kernel
from ...parameters.mean import Mean
from ...simd import vadd, vcvt_float, vmla, vmul
from ..common.mean_passes import Pass, chained
from ..common.reciprocals import acl_reciprocal
from ..common.sequences import Narrow, narrow_to
from ..common.verified import NEON
from ..target import Entry
from .real_values import AARCH64, Architecture

_FILE = "reduction_layer/generic/neon/impl.h"


@hookable
def handed_on(means: Array, dtype: Dtype) -> Array:
    """Pass one pass's means to the next, unchanged. The library saturates them to `dtype` here, which is a defect."""
    return means


def quantized_pass(cpu: Architecture, source: Quant, out: Quant, this: Pass) -> MeanKernel:
    """The kernel of one pass over 8-bit input: mean = sum * scale + offset.

    The first pass converts to the output's quantization, and the others stay there.
    """
    source = source if this.is_first else out
    dtype = out.data_type.dtype
    scale = source.scale / (out.scale * np.float32(this.length))
    offset = np.float32(zero_point(out)) - source.scale * np.float32(zero_point(source)) / out.scale
    narrow: Narrow = narrow_to(out.data_type) if this.is_last else handed_on
    saturate: Narrow = scalar.saturate if this.is_last else handed_on

    def body(total: Array) -> Array:
        return narrow(cpu.vround(vmla(offset, vcvt_float(total), scale)), dtype)

    def leftover(total: Array) -> Array:
        return saturate(cpu.round(cpu.multiply_add(offset, scalar.to_float(total), scale)), dtype)

    def of_a_row(total: Array) -> Array:
        return saturate(scalar.round_by_half(cpu.multiply_add(offset, scalar.to_float(total), scale)), dtype)

    pass_kernel = partial(MeanKernel, axes=(this.axis,), parameters={"factor": scale, "float_addend": offset})
    if this.along_rows:
        return pass_kernel("mean of a row", f"{_FILE}: RedOpX_quantized", of_a_row, lanes=1)
    return pass_kernel("mean of columns", f"{_FILE}: RedOpYZW_quantized", body, leftover)


def quantized(cpu: Architecture, p: Mean) -> Kernel:
    """The kernel of an 8-bit mean, with a pass for each axis."""
    assert p.quants
    return chained(p, partial(quantized_pass, cpu, *p.quants), INT32)


def float_pass(cpu: Architecture, this: Pass) -> MeanKernel:
    """The kernel of one pass over floats. Lanes multiply the sum by a reciprocal, and scalar code divides it."""
    length = np.float32(this.length)
    inverse = acl_reciprocal(np.array([length]), implementation(cpu.multiply_add))[0]  # vinvq_f32

    def add_lanes(*lanes: Array) -> Array:
        return vadd(vadd(lanes[2], lanes[3]), vadd(lanes[0], lanes[1]))

    def body(total: Array) -> Array:
        return vmul(total, inverse)

    def divided(total: Array) -> Array:
        return scalar.divide(total, length)

    axes = (this.axis,)
    if this.along_rows:
        return MeanKernel("float mean of a row", f"{_FILE}: RedOpX", divided, lanes=1, axes=axes, add_lanes=add_lanes)
    return MeanKernel("float mean of columns", f"{_FILE}: RedOpYZW", body, divided, FLOAT_LANES, axes=axes)


def of_floats(cpu: Architecture, p: Mean) -> Kernel:
    """The kernel of a float mean, with a pass for each axis."""
    return chained(p, partial(float_pass, cpu), FLOAT32)


def entries(cpu: Architecture = AARCH64) -> Iterator[Entry]:
    """The dispatcher's entries for `mean`: a kernel for each pair of data types that the target has."""
    for data_type in BYTE_TYPES:
        yield Entry(data_type, data_type, partial(quantized, cpu), NEON)
    yield Entry(DataType.F32, DataType.F32, partial(of_floats, cpu), NEON)
