"""From real values to the output's quantization, as the element-wise kernels end."""

import numpy as np

from ... import scalar
from ...checks import Array
from ...formats import Quant, zero_point


def quantize(s: Array, out: Quant) -> Array:
    """Quantize real values by round(s / scale + zero point). Added before the rounding, it can move a tie."""
    steps = scalar.add(scalar.divide(s, out.scale), np.float32(zero_point(out)))
    return scalar.saturate(scalar.round_even(steps), out.data_type.dtype)
