"""How TFLite multiplies an integer by a real number. As everywhere in acl_ref, a positive shift goes right."""

import numpy as np

from ... import scalar
from ...checks import INT32, INT64, Array
from ...hooks import hookable, standing_for
from ...multiplier import PerChannel, split
from ..neon.output_stage import rescale, scalar_rescale

# common.cc: MultiplyByQuantizedMultiplier for int32 is gemmlowp's, as ACL 24.11's is. It shifts left, wrapping; takes
# the high half of the doubled product, ties up; and shifts right, ties away from zero.
multiply_by_quantized_multiplier = scalar_rescale

LEAST_INT64_SHIFT = -14  # which leaves one bit to round on


def quantize_multiplier(real: float) -> tuple[int, int]:
    """quantization_util.cc: QuantizeMultiplier. It rounds a float64 to 31 bits, where ACL splits a float32."""
    multiplier, shift = split(np.array([real], np.float64))
    return int(multiplier[0]), int(shift[0])


@hookable
def shorten_multiplier(multiplier: PerChannel) -> Array:
    """A 31-bit multiplier rounded to 15 bits, so that its product with a 48-bit sum fits int64."""
    return np.asarray(np.minimum((np.asarray(multiplier, INT64) + 2**15) >> 16, 2**15 - 1))


@standing_for(rescale)
def multiply_int64_by_quantized_multiplier(x: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """common.cc: MultiplyByQuantizedMultiplier for int64. It rounds once, with a shorter multiplier, to int32."""
    product = scalar.multiply(x, shorten_multiplier(multiplier))
    return scalar.wrap(scalar.rounding_shift_up(product, 15 + shift), INT32)
