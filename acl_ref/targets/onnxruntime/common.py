"""What the kernels of ONNX Runtime share. MLAS, which their citations name, is its library of CPU kernels."""

import numpy as np

from ... import scalar
from ...checks import Array, Dtype, Value
from ...formats import Quant, zero_point
from ...hooks import hookable, instruction
from ...kernel import Loop
from ..common.sequences import real_value, round_then_offset
from ..target import Verified

ONNXRUNTIME = Verified("ONNX Runtime 1.32 on x86-64", "onnxruntime")


@instruction(lambda a, b: max(a, b))
def maximum(a: Array, b: Value) -> Array:
    """The larger of two floats. If only one is NaN, the other."""
    return np.asarray(np.fmax(a, b))


@hookable
def round_and_saturate(steps: Array, dtype: Dtype) -> Array:
    """Round floats that already include the zero point, with ties to even, and saturate them to `dtype`."""
    return scalar.saturate(scalar.round_even(steps), dtype)


def through_floats(function: Loop, source: Quant, out: Quant) -> Loop:
    """The loop that dequantizes, applies a function of floats, and quantizes.

    The runtime runs it once on all 256 stored values, and keeps the results as a lookup table.
    """
    source_offset, out_offset = zero_point(source), zero_point(out)

    def element(s: Array) -> Array:
        steps = scalar.divide(function(real_value(s, source_offset, source.scale)), out.scale)
        return round_then_offset(steps, out_offset, out.data_type.dtype, scalar.round_even)

    return element
