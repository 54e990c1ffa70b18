"""Activation functions. There is no table, nothing is fused, and lanes truncate where the leftover loop rounds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import BYTE_TYPES, DataType, zero_point
from ...kernel import Kernel, Loop
from ...parameters.activation import CLAMPS, FUNCTIONS, Activation
from ...simd import vadd, vcvt, vcvt_float, vmul, vsub
from ..common.activations import Builders, entries_of, through_floats
from ..common.exponentials import vexp_unfused
from ..common.reciprocals import vinv_unfused
from ..common.sequences import ONE, vround_then_offset, vtimes_reciprocal
from ..common.tanh import vtanh_unfused
from ..common.verified import ARMV7
from ..neon import activation as neon
from ..target import Entry


def vector_function(p: Activation) -> Loop:
    """The activation function on float32 values, as Armv7's vector lanes compute it."""
    if p.function == "logistic":
        return lambda v: vinv_unfused(vadd(vexp_unfused(-v), ONE))
    return vtanh_unfused if p.function == "tanh" else neon.vector_function(p)


def of_floats(p: Activation) -> Kernel:
    """The kernel for F32 tensors."""
    return replace(neon.of_floats(p), body=vector_function(p))


def in_floats(p: Activation) -> Kernel:
    """The quantized kernel that dequantizes, applies the function in float32, and quantizes."""
    p.require_fixed_quant()
    function, source_offset, out_offset = vector_function(p), np.float32(zero_point(p.source)), zero_point(p.out)

    def body(v: Array) -> Array:
        real = vmul(vsub(vcvt_float(v), source_offset), p.source.scale)
        steps = vtimes_reciprocal(function(real), p.out.scale)
        return vround_then_offset(steps, out_offset, p.dtype, vcvt)

    name = p.source.data_type.lower()
    source = f"activation/generic/neon/{name}.cpp: neon_{name}_activation"
    leftover = through_floats(neon.scalar_function(p), p)
    return Kernel(p.function, source, body, leftover, lanes=16 // p.dtype.itemsize)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `activation`: a kernel for each pair of data types that the target has."""
    clamp = partial(neon.clamp_then_requantize, vcvt, scalar.multiply_add)
    of_bytes: Builders = {**dict.fromkeys(FUNCTIONS, in_floats), **dict.fromkeys(CLAMPS, clamp)}
    builders: dict[DataType, Builders] = {
        **dict.fromkeys(BYTE_TYPES, of_bytes),
        DataType.QSYMM16: dict.fromkeys(neon.QSYMM16_FUNCTIONS, in_floats),
        DataType.F32: dict.fromkeys(FUNCTIONS, of_floats),
    }
    return entries_of(builders, ARMV7)
