"""Activation functions. OpenCL leaves the last bits of exp and tanh to the device."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ... import scalar
from ...checks import Array, Value
from ...formats import BYTE_TYPES, DataType, zero_point
from ...kernel import Kernel, Loop
from ...parameters.activation import CLAMPS, FUNCTIONS, Activation
from ..common.activations import Builders, clamp_dropping_nan, entries_of, logistic, stored_bounds, through_floats
from ..common.exponentials import exp, scalar_exp
from ..common.sequences import scale_pair
from ..common.tanh import scalar_tanh, tanh
from ..common.verified import OPENCL
from ..neon.activation import scalar_function
from ..target import Entry

_NARROWEST_VECTOR = 3  # PoCL takes a shorter row's exponentials one by one


def leaky_relu(alpha: np.float32, s: Array) -> Array:
    """min(s, 0) * alpha + max(s, 0), in which NaN counts as 0."""
    below, above = -clamp_dropping_nan(-s, 0, np.inf), clamp_dropping_nan(s, 0, np.inf)
    return scalar.add(scalar.multiply(below, alpha), above)


def float_function(p: Activation) -> Loop:
    """The activation function on float32 values, as activation_float_helpers.h has it.

    The order of the operands of min and max decides what becomes of NaN.
    """
    if p.function == "logistic":
        return partial(logistic, exp if p.width >= _NARROWEST_VECTOR else scalar_exp)
    if p.function == "tanh":
        return tanh if p.width >= _NARROWEST_VECTOR else scalar_tanh
    if p.function == "leaky_relu":
        return partial(leaky_relu, p.alpha)
    if p.function in ("relu", "relu6"):
        return lambda s: scalar.clamp(s, *CLAMPS[p.function])
    return scalar_function(p)


def of_floats(p: Activation) -> Kernel:
    """The kernel for F32 tensors."""
    return Kernel(f"float {p.function}", "activation_layer.cl: activation_layer", float_function(p), lanes=1)


def in_floats(p: Activation) -> Kernel:
    """The quantized kernel that dequantizes, applies the function in float32, and quantizes."""
    p.require_fixed_quant()
    citation = "activation_layer_quant.cl: activation_layer_quant_f32"
    return Kernel(p.function, citation, through_floats(float_function(p), p), lanes=1)


def clamp_then_requantize(p: Activation) -> Kernel:
    """The quantized kernel that clamps the stored input, and then converts it to the output's quantization."""
    bounds = stored_bounds(p.function, p.source)
    source_scale, out_scale = scale_pair(p.source, p.out)
    source_offset, out_offset = np.float32(zero_point(p.source)), np.float32(zero_point(p.out))

    def work_item(s: Array) -> Array:
        centred = scalar.subtract(scalar.to_float(scalar.clamp(s, *bounds)), source_offset)
        steps = scalar.fma(out_offset, centred, source_scale / out_scale)
        return scalar.saturate(scalar.round_away(steps), p.dtype)

    citation = "activation_layer_quant.cl: activation_layer_quant"
    parameters: dict[str, Value] = {"x_min": bounds[0], "x_max": bounds[1], "factor": source_scale / out_scale}
    return Kernel(p.function, citation, work_item, lanes=1, parameters=parameters)


def entries() -> Iterator[Entry]:
    """The dispatcher's entries for `activation`: a kernel for each pair of data types that the target has."""
    quantized: Builders = {**dict.fromkeys(FUNCTIONS, in_floats), **dict.fromkeys(CLAMPS, clamp_then_requantize)}
    builders: dict[DataType, Builders] = {
        **dict.fromkeys((*BYTE_TYPES, DataType.QSYMM16), quantized),
        DataType.F32: dict.fromkeys(FUNCTIONS, of_floats),
    }
    return entries_of(builders, OPENCL)
