"""How TFLite multiplies an integer by a real number. As everywhere in acl_ref, a positive shift goes right."""

import numpy as np
from numpy.typing import ArrayLike

from ... import scalar
from ...checks import Array
from ...multiplier import split
from ...neon import vqrdmulh, vshl
from ...steps import alias, step

doubling_high_multiply = alias("doubling_high_multiply", vqrdmulh)
shift_left = alias("shift_left", vshl)


def quantize_multiplier(real: float) -> tuple[int, int]:
    """quantization_util.cc: QuantizeMultiplier. It rounds a float64 to 31 bits, where ACL splits a float32."""
    multiplier, shift = split(np.array([real], np.float64))
    return int(multiplier[0]), int(shift[0])


def multiply_by_quantized_multiplier(x: Array, multiplier: int | Array, shift: int | Array) -> Array:
    """common.cc: MultiplyByQuantizedMultiplier for int32. It rounds twice: ties up, then ties away from zero."""
    left, right = np.maximum(-shift, 0, dtype=np.int32), np.maximum(shift, 0, dtype=np.int32)
    return scalar.rounding_shift(doubling_high_multiply(shift_left(x, left), multiplier), right)


@step
def shorten_multiplier(multiplier: ArrayLike) -> Array:
    """A 31-bit multiplier rounded to 15 bits, so that its product with a 48-bit sum fits int64."""
    result: Array = np.minimum((np.asarray(multiplier, np.int64) + 2**15) >> 16, 2**15 - 1)
    return result


@step
def shift_right_ties_up(x: Array, shift: ArrayLike) -> Array:
    """int64 x / 2**shift, ties up. The shift is at least 1."""
    bits = np.asarray(shift, np.int64)
    result: Array = (x + (1 << (bits - 1))) >> bits
    return result


def multiply_int64_by_quantized_multiplier(x: Array, multiplier: int | Array, shift: int | Array) -> Array:
    """common.cc: MultiplyByQuantizedMultiplier for int64. It rounds once, with a shorter multiplier, to int32."""
    product = scalar.multiply(x, shorten_multiplier(multiplier))
    return scalar.wrap(shift_right_ties_up(product, 15 + shift), np.dtype(np.int32))
