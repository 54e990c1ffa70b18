"""The arithmetic that only LiteRT's integer LSTM has. It mirrors reference/portable_tensor_utils.cc.

Gates and the cell state are int16. An int16 with n integer bits stands for itself divided by 2**(15 - n).
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ...checks import INT32, INT64, Array
from ...errors import bad_value
from ...hooks import instruction
from ...kernel import Kernel
from ...parameters.activation import Activation
from .fixed_point import inverse_square_root, logistic_in_fixed_point, tanh_in_fixed_point
from .rescale import multiply_by_quantized_multiplier

INT16 = np.dtype(np.int16)
MOST_INTEGER_BITS = 6  # of the cell state
_NORM_FRACTION_BITS = 10  # of a mean, and of a normalized value
_GATE_FRACTION_BITS = 12  # of the input to a gate's activation function


def _saturated(wide: Array) -> Array:
    """Narrow to int16, with saturation."""
    return np.minimum(np.maximum(wide, -(2**15)), 2**15 - 1).astype(INT16)


def add_rescaled(gate: Array, sums: Array, multiplier: int, shift: int) -> Array:
    """Rescale int32 sums and add them to a gate. Only the total is saturated to int16."""
    return _saturated(multiply_by_quantized_multiplier(sums, multiplier, shift) + gate)


@cache
def _table(function: Callable[[Array, int], Array], integer_bits: int) -> Array:
    """The function of every int16 with so many integer bits, to be indexed by the int16 itself."""
    return function(np.arange(2**16).astype(INT16), integer_bits)


@instruction(lambda x, integer_bits: 2**15 / (1 + math.exp(-x / 2 ** (15 - integer_bits))))
def logistic_16(x: Array, integer_bits: int) -> Array:
    """gemmlowp's fixedpoint.h: logistic, computed in int16 throughout. The result has no integer bits."""
    return _table(logistic_in_fixed_point, integer_bits).take(x)


@instruction(lambda x, integer_bits: 2**15 * math.tanh(x / 2 ** (15 - integer_bits)))
def tanh_16(x: Array, integer_bits: int) -> Array:
    """gemmlowp's fixedpoint.h: tanh, computed in int16 throughout. The result has no integer bits."""
    return _table(tanh_in_fixed_point, integer_bits).take(x)


def activation(p: Activation) -> Kernel:
    """The kernel of "lstm_logistic" or "lstm_tanh". The input's scale says how many integer bits it has."""
    p.require_fixed_quant()
    integer_bits = 15 + math.log2(p.source.scale)
    if integer_bits not in range(MOST_INTEGER_BITS + 1):
        raise bad_value("x.quant.scale", p.source.scale, f"a power of two from 2**-15 to 2**-9 for {p.function}")
    function, name = (logistic_16, "ApplySigmoid") if p.function == "lstm_logistic" else (tanh_16, "ApplyTanh")
    bits, citation = int(integer_bits), f"reference/portable_tensor_utils.cc: Portable{name}"
    return Kernel(p.function, citation, lambda s: function(s, bits), lanes=1, parameters={"integer_bits": bits})


def layer_norm(gate: Array, weights: Array, bias: Array, multiplier: int, shift: int, least_variance: int) -> Array:
    """Normalize each row of a gate to mean 0 and variance 1, then apply a weight and a bias to each column.

    `multiplier` and `shift` are the weights' scale. `least_variance` stands in for a variance that rounds to 0.
    """
    count, one = gate.shape[-1], 2**_NORM_FRACTION_BITS
    wide = gate.astype(INT64)
    mean = _truncating_divide(wide.sum(-1, keepdims=True) * one, count)
    # The runtime divides by the count before it multiplies, which is exact only for a power of two.
    mean_square = np.square(wide).sum(-1, keepdims=True) * (one**2 // count)
    variance = _truncating_divide(mean_square - mean * mean, one**2).astype(INT32)
    root, root_shift = inverse_square_root(np.where(variance < 1, least_variance, variance).astype(INT32))
    centred, root, root_shift = np.broadcast_arrays((wide * one - mean).astype(INT32), root, root_shift)
    normalized = multiply_by_quantized_multiplier(centred, root, root_shift) if gate.size else centred

    weighted = (normalized * weights + bias).astype(INT64)  # in int32, which can wrap around
    rounded = _truncating_divide(weighted + np.where(weighted > 0, one // 2, -one // 2), one).astype(INT32)
    return _saturated(multiply_by_quantized_multiplier(rounded, multiplier, shift - _GATE_FRACTION_BITS))


def _truncating_divide(a: Array, b: int) -> Array:
    """a / b for a positive b, rounded towards zero as in C."""
    return np.asarray(np.sign(a) * (np.abs(a) // b))
