"""Defects of the mean and the sum, and of division."""

import numpy as np

from ....call import Call
from ....checks import INT32, Array
from ....formats import DataType
from ....hooks import implementation
from ....multiplier import MAX_SHIFT, PerChannel
from ....targets.litert.mean import sum_can_overflow
from ....targets.litert.rescale import (
    Scaling,
    multiply_by_quantized_multiplier,
    quantize_multiplier,
    rescale_with_any_shift,
    rescale_with_wrapping_shift,
)
from ...variants import Variant
from ..declaring import defect


@defect(
    "tflite-defect-mean-overflow",
    "mean reduce_sum",
    "a sum, or the sum of a mean, wraps around from 65,536 int16 values or 8 million 8-bit ones.",
    "Reduce one axis at a time.",
)
def mean_overflow(call: Call) -> Variant | None:
    """The kernel with an int32 sum, where acl_ref takes a long sum in int64."""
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
    """The kernel with a last shift that wraps: outside 0 to 31, or only below 0."""

    def wrapping(longest_that_works: float) -> Variant:
        def rescale(x: Array, multiplier: int, shift: PerChannel, scaling: Scaling) -> Array:
            wrapped = rescale_with_wrapping_shift(x, multiplier, shift)
            works = np.greater_equal(shift, 0) & np.less_equal(shift, longest_that_works)
            return np.where(works, implementation(rescale_with_any_shift)(x, multiplier, shift, scaling), wrapped)

        return Variant({rescale_with_any_shift: rescale})

    # LiteRT's division guards against a long shift to the right, but not against one to the left.
    return [wrapping(MAX_SHIFT), wrapping(np.inf)] if call["function"] in ("divide", "rsqrt") else []


@defect(
    "tflite-defect-sum-sign",
    "reduce_sum",
    "an int8 sum reads its input as uint8, and saturates its output as uint8.",
    "Use LiteRT 2.4 or later, or requantize to uint8 first.",
)
def sum_sign(call: Call) -> Variant | None:
    """The sum of the input's bytes read as uint8, saturated to uint8 and stored as int8."""
    plan = call.plan()
    if plan.entry.source is not DataType.QASYMM8_SIGNED:
        return None
    p, (source, out) = plan.parameters, plan.parameters.quants

    def as_unsigned(output: Array, actual: Array) -> Array:
        total = (call["x"].data.view(np.uint8).astype(INT32) - source.offset).sum(p.axes, INT32).reshape(-1)
        steps = multiply_by_quantized_multiplier(total, *quantize_multiplier(float(source.scale) / float(out.scale)))
        return np.asarray((steps + out.offset).clip(0, 255).astype(np.int8).reshape(output.shape))

    return Variant(edits=(as_unsigned,))
