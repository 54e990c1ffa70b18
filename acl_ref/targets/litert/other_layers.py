"""The arithmetic of the model layers that no public operator covers: LOG, GELU, ELU, RELU_0_TO_1, L2_NORMALIZATION.

The functions of float32 are computed in float64 and rounded, which is nearly always what the C library gives.
"""

import math
from collections.abc import Callable

import numpy as np

from ...checks import FLOAT32, FLOAT64, INT32, Array
from ...formats import DataType, Quant
from ...parameters.activation import Activation
from ..common.sequences import centred
from ..common.tanh import fdlibm_tanhf
from .activation import by_table, requantize_then_clamp
from .fixed_point import inverse_square_root
from .int16_table import interpolate, populate
from .rescale import LATEST, multiply_by_quantized_multiplier

Function = Callable[[Array], Array]

_erfc = np.vectorize(math.erfc, otypes=[FLOAT64])
_HALF = np.float32(0.5)
_L2_FRACTION_BITS = 7  # of a normalized value


def log(x: Array) -> Array:
    """The natural logarithm of float32."""
    return np.asarray(np.log(x, dtype=FLOAT64), FLOAT32)


def elu(x: Array) -> Array:
    """x above zero, and exp(x) - 1 below, for float32."""
    return np.where(x < 0, np.expm1(x, dtype=FLOAT64).astype(FLOAT32), x)


def gelu(x: Array) -> Array:
    """x times the probability that a standard normal variable is below x, for float32."""
    return np.asarray(_HALF * x * _erfc(x * np.float32(-math.sqrt(0.5))).astype(FLOAT32))


def gelu_by_tanh(x: Array) -> Array:
    """The usual approximation of `gelu`, with the tanh of a cubic."""
    cubic = x + np.float32(0.044715) * x * x * x
    return np.asarray(_HALF * x * (1 + fdlibm_tanhf(np.float32(math.sqrt(2 / math.pi)) * cubic)))


def _activation(function: str, source: Quant, out: Quant) -> Activation:
    """The parameters that an activation function's kernel is built from."""
    return Activation((source, out), function, np.float32(0), source.data_type.dtype, width=1)


def _every_byte(quant: Quant) -> Array:
    """All the values of an 8-bit type, in an order that lets each be its own index."""
    return np.arange(256).astype(quant.data_type.dtype)


@np.errstate(all="ignore")
def tabulated(function: Function, source: Quant, out: Quant) -> Function:
    """Turn a function of float32 into one of stored values, which looks them up in the runtime's table."""
    if source.data_type is DataType.QSYMM16:
        table = populate(function, source.scale, 0, out.scale, np.float32)
        return lambda stored: interpolate(stored, table)
    return by_table(function, _activation("function", source, out)).body(_every_byte(source)).take


@np.errstate(all="ignore")
def relu_0_to_1(source: Quant, out: Quant) -> Function:
    """The function of stored bytes that requantizes them, and clamps them to the real range from 0 to 1."""
    from_minus_1_to_1 = requantize_then_clamp(_activation("relu_n1_to_1", source, out), LATEST)
    table: Array = np.maximum(from_minus_1_to_1.body(_every_byte(source)), out.offset)
    return table.take


def l2_normalized(source: Quant, stored: Array) -> Array:
    """Scale each row of stored bytes to length 1, in steps of 1/128. The input's scale cancels out."""
    x = centred(stored, source)
    multiplier, shift = inverse_square_root(np.maximum((x * x).sum(-1, INT32, keepdims=True), 1))
    if source.data_type is DataType.QASYMM8:  # it shifts the input left, where the int8 kernel shortens the right shift
        x = x << _L2_FRACTION_BITS
    else:
        shift = shift - _L2_FRACTION_BITS
    steps = multiply_by_quantized_multiplier(*np.broadcast_arrays(x, multiplier, shift)) if x.size else x
    return np.asarray((steps.clip(-128, 127) + 128 + source.data_type.min).astype(stored.dtype))
