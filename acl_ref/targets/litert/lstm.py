"""The arithmetic of LiteRT's integer LSTM that no operator has. It mirrors reference/portable_tensor_utils.cc.

Gates and the cell state are int16. An int16 with n integer bits stands for itself divided by 2**(15 - n).
"""

from functools import cache

import numpy as np

from ...checks import INT32, INT64, Array
from .fixed_point import inverse_square_root, logistic_in_fixed_point, rounding_shift, tanh_in_fixed_point
from .rescale import multiply_by_quantized_multiplier

INT16 = np.dtype(np.int16)
_NORM_FRACTION_BITS = 10  # of a mean, and of a normalized value
_GATE_FRACTION_BITS = 12  # of the input to a gate's activation function


def _saturated(wide: Array) -> Array:
    """Narrow to int16, with saturation."""
    return np.minimum(np.maximum(wide, -(2**15)), 2**15 - 1).astype(INT16)


def add_rescaled(gate: Array, sums: Array, multiplier: int, shift: int) -> Array:
    """Rescale int32 sums and add them to a gate. Only the total is saturated to int16."""
    return _saturated(multiply_by_quantized_multiplier(sums, multiplier, shift) + gate)


def multiply_and_shift(a: Array, b: Array, shift: int) -> Array:
    """a * b / 2**shift, with ties rounded away from zero. A result that does not fit int16 wraps around."""
    return rounding_shift(np.multiply(a, b, dtype=INT32), shift).astype(INT16)


def add_and_clip(a: Array, b: Array, limit: int) -> Array:
    """a + b, saturated to int16. A positive `limit` also bounds its magnitude."""
    total = np.add(a, b, dtype=INT32)
    return _saturated(np.minimum(np.maximum(total, -limit), limit) if limit > 0 else total)


@cache
def activation_table(function: str, integer_bits: int) -> Array:
    """The "logistic" or "tanh" of every int16 with so many integer bits, to be indexed by the int16 itself."""
    every_value = np.arange(2**16).astype(INT16)
    return {"logistic": logistic_in_fixed_point, "tanh": tanh_in_fixed_point}[function](every_value, integer_bits)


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
