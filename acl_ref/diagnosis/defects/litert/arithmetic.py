"""Defects of the mean and the sum, of concatenation, and of division."""

import numpy as np

from .... import scalar
from ....call import Call
from ....checks import INT32, Array
from ....hooks import implementation
from ....multiplier import MAX_SHIFT, PerChannel
from ....targets.litert.mean import sum_can_overflow
from ....targets.litert.rescale import Scaling, rescale_with_any_shift
from ...mistakes.integers import as_on_x86, overflowing_quantize
from ...variants import Variant
from ..declaring import another_model_of, defect
from . import overflows


@another_model_of(overflows.conversion_overflow, "concatenate")
def conversion_overflow(call: Call) -> Variant:
    return overflowing_quantize(as_on_x86, as_on_x86)


@defect(
    "tflite-defect-mean-overflow",
    "mean reduce_sum",
    "a sum, or the sum of a mean, wraps around from 65,536 int16 values or 8 million 8-bit ones.",
    "Reduce one axis at a time.",
)
def mean_overflow(call: Call) -> Variant | None:
    p = call.plan().parameters
    if not (p.quants and sum_can_overflow(p.quants[0], p.inputs_for_each)):
        return None
    return Variant({sum_can_overflow: lambda source, count: False})


@defect(
    "tflite-defect-shift-range",
    "elementwise activation",
    "a division or an rsqrt takes its last shift modulo 32, which spoils the smallest and the largest quotients.",
    "Dequantize, and compute in float32.",
)
def shift_range(call: Call) -> list[Variant]:
    def wrapping(longest_that_works: float) -> Variant:
        def rescale(x: Array, multiplier: int, shift: PerChannel, scaling: Scaling) -> Array:
            product = scalar.doubling_high_multiply(x, multiplier)
            count = np.asarray(shift % 32, INT32)
            # The mask of the bits that are shifted out is made in 64 bits. If it covers all 32, values from 0 round up.
            with_full_mask = (product >> count) + (product >= 0)
            wrapped = np.where(shift % 64 < 32, scalar.rounding_shift(product, count), with_full_mask)
            works = np.greater_equal(shift, 0) & np.less_equal(shift, longest_that_works)
            return np.where(works, implementation(rescale_with_any_shift)(x, multiplier, shift, scaling), wrapped)

        return Variant({rescale_with_any_shift: rescale})

    # LiteRT's division guards against a long shift to the right, but not against one to the left.
    return [wrapping(MAX_SHIFT), wrapping(np.inf)] if call["function"] in ("divide", "rsqrt") else []
