"""Activation functions. A whole tensor is one row, so only its last elements are the leftover."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array, Value
from ...formats import BYTE_TYPES, DataType, zero_point
from ...hooks import alias, hookable, implementation
from ...kernel import Kernel, Loop
from ...parameters.activation import CLAMPS, FUNCTIONS, Activation
from ...simd import vadd, vclamp, vcvt_float, vcvta, vcvtn, vmla, vmul, vqmovn
from ..common.activations import (
    THREE,
    Builders,
    clamp_dropping_nan,
    entries_of,
    leaky_relu,
    logistic,
    stored_bounds,
    through_floats,
    vselect_by_sign,
    with_zero_above_minus_zero,
)
from ..common.exponentials import MultiplyAdd, expf, vexp
from ..common.reciprocals import vinv
from ..common.sequences import ONE, Rounding, narrow_to, round_then_offset, scale_pair, vtimes_reciprocal
from ..common.tanh import tanhf, vtanh
from ..common.verified import NEON
from ..target import Entry

_SIXTH = np.float32(1 / 6)
QSYMM16_FUNCTIONS = ("logistic", "tanh", "relu_n1_to_1")

vdiv = alias("vdiv", scalar.divide, "a / b, correctly rounded.")


def vhard_swish(v: Array) -> Array:
    """x * clamp(x + 3, 0, 6) / 6 in vector lanes."""
    return vmul(v, vmul(vclamp(vadd(v, THREE), 0, 6), _SIXTH))


def hard_swish(s: Array) -> Array:
    """x * clamp(x + 3, 0, 6) / 6 in scalar code."""
    return scalar.multiply(s, scalar.multiply(scalar.clamp(scalar.add(s, THREE), 0, 6), _SIXTH))


def vector_function(p: Activation) -> Loop:
    """The activation function on float32 values, as the vector lanes compute it."""
    if p.function in CLAMPS:
        return lambda v: with_zero_above_minus_zero(vclamp(v, *CLAMPS[p.function]), CLAMPS[p.function][0])
    functions: dict[str, Loop] = {
        "logistic": lambda v: vinv(vadd(vexp(-v), ONE)),
        "tanh": vtanh,
        "hard_swish": vhard_swish,
        "leaky_relu": lambda v: vselect_by_sign(v, v, vmul(v, p.alpha)),
    }
    return functions[p.function]


def scalar_function(p: Activation) -> Loop:
    """The activation function on float32 values, as scalar code computes it."""
    if p.function in CLAMPS:
        return lambda s: clamp_dropping_nan(s, *CLAMPS[p.function])
    functions: dict[str, Loop] = {
        "logistic": partial(logistic, expf),
        "tanh": tanhf,
        "hard_swish": hard_swish,
        "leaky_relu": partial(leaky_relu, p.alpha),
    }
    return functions[p.function]


def of_floats(p: Activation) -> Kernel:
    """The kernel for F32 tensors, which has four lanes."""
    citation = "activation/generic/neon/impl.h: fp_neon_activation_impl"
    return Kernel(f"float {p.function}", citation, vector_function(p), scalar_function(p), lanes=4)


def by_table(p: Activation) -> Kernel:
    """The kernel that looks each byte up in a table. Scalar code fills that table, so lanes make no difference."""
    p.require_fixed_quant()
    citation = "CpuActivationKernel.cpp: init_lut"
    return Kernel(f"{p.function} table", citation, through_floats(scalar_function(p), p), lanes=1)


@hookable
def limited_scales(p: Activation) -> tuple[np.float32, np.float32]:
    """The input's and the output's scale, with their ratio limited so that the folded zero point cannot overflow."""
    return scale_pair(p.source, p.out)


def folded_rescale(p: Activation, multiply_add: MultiplyAdd) -> tuple[np.float32, np.float32]:
    """Fold both quantizations into one (scale, offset), so that result = value * scale + offset."""
    source_scale, out_scale = limited_scales(p)
    scale = source_scale / out_scale
    source_offset = np.array([zero_point(p.source)], np.float32)
    return scale, implementation(multiply_add)(np.float32(zero_point(p.out)), -source_offset, scale)[0]


def clamp_then_requantize(vround: Rounding, multiply_add: MultiplyAdd, p: Activation) -> Kernel:
    """The 8-bit kernel that clamps the stored input, and then converts it to the output's quantization.

    `vround` is how the lanes round, and `multiply_add` what the compiler makes of a scalar a * b + c.
    """
    bounds = stored_bounds(p.function, p.source)
    scale, offset = folded_rescale(p, multiply_add)
    narrow = narrow_to(p.out.data_type)

    def body(v: Array) -> Array:
        steps = vmla(offset, vcvt_float(vclamp(v, *bounds)), scale)
        return narrow(vround(steps), p.dtype)

    def leftover(s: Array) -> Array:
        steps = multiply_add(offset, scalar.to_float(scalar.clamp(s, *bounds)), scale)
        return round_then_offset(steps, 0, p.dtype, scalar.round_away)

    citation = "activation/generic/neon/qasymm8.cpp: neon_qasymm8_activation"
    parameters: dict[str, Value] = {"x_min": bounds[0], "x_max": bounds[1], "factor": scale, "float_addend": offset}
    return Kernel(p.function, citation, body, leftover, parameters=parameters)


def vlogistic_by_division(v: Array) -> Array:
    """1 / (1 + exp(-x)) in vector lanes, with a true division."""
    return vdiv(ONE, vadd(vexp(-v), ONE))


def of_qsymm16(p: Activation) -> Kernel:
    """The 16-bit kernel, which dequantizes, applies the function in float32, and quantizes."""
    p.require_fixed_quant()
    function = vlogistic_by_division if p.function == "logistic" else vector_function(p)

    def body(v: Array) -> Array:
        real = vmul(vcvt_float(v), p.source.scale)
        return vqmovn(vcvtn(vtimes_reciprocal(function(real), p.out.scale)), p.dtype)

    citation = "activation/generic/neon/qsymm16.cpp: neon_qsymm16_activation"
    return Kernel(f"16-bit {p.function}", citation, body, through_floats(scalar_function(p), p), lanes=8)


_OF_BYTES: Builders = {
    **dict.fromkeys(FUNCTIONS, by_table),
    "relu": partial(clamp_then_requantize, vcvta, scalar.fma),
}
BUILDERS: dict[DataType, Builders] = {
    **dict.fromkeys(BYTE_TYPES, _OF_BYTES),
    DataType.QSYMM16: dict.fromkeys(QSYMM16_FUNCTIONS, of_qsymm16),
    DataType.F32: dict.fromkeys(FUNCTIONS, of_floats),
}


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `activation`: a kernel for each pair of data types that the target has."""
    return entries_of(BUILDERS, NEON)
