"""Defects of multiplication, subtraction, concatenation and the mean."""

import numpy as np

from .... import scalar, simd
from ....call import Call
from ....checks import Array
from ....hooks import implementation
from ....kernel import LANES
from ....targets.neon import mean, multiply
from ...mistakes.integers import as_on_arm, by_way_of_int64, overflowing_quantize
from ...variants import Variant, is_quantized
from ..declaring import another_model_of, defect
from . import elementwise
from .common import with_the_second_inputs_scale

_BATCH_AXIS = -4


@another_model_of(elementwise.quantize_overflow, "multiply subtract concatenate")
def quantize_overflow(call: Call) -> Variant | None:
    """The overflow of a float that leaves int32, in the kernels that quantize a real result."""
    return overflowing_quantize(as_on_arm, by_way_of_int64) if is_quantized(call) else None


@another_model_of(elementwise.quantize_overflow, "add subtract")
def leftover_overflow(call: Call) -> Variant | None:
    """The same overflow in the 8-bit float kernel's leftover loop, which cuts lround's result to 32 bits."""

    def lround(s: Array) -> Array:
        return np.where(np.abs(s) < 2.0**30, implementation(scalar.round_away)(s), by_way_of_int64(s))

    return Variant({scalar.round_away: lround}) if call["a"].dtype.itemsize == 1 else None


@another_model_of(elementwise.broadcast_scale, "subtract")
def broadcast_scale(call: Call) -> Variant | None:
    """The repeated first input of a subtraction, read with the second input's scale."""
    return with_the_second_inputs_scale(call, simd.vfma)


@defect(
    "acl-defect-33-mean-saturates",
    "mean",
    "a mean over several axes on Neon saturates to the output's range after each axis.",
    "Reshape the input so that the axes are one, or keep the input's quantization and requantize the result.",
)
def mean_saturates(call: Call) -> Variant | None:
    """For a quantized mean over several axes, the variant that saturates to the output's type after each axis."""
    p = call.plan().parameters
    if not p.quants or len(p.axes) < 2:
        return None
    return Variant({mean.handed_on: lambda means, dtype: simd.vqmovn(means, dtype)})


@defect(
    "acl-defect-34-concatenate-batch-lanes",
    "concatenate",
    "an input that Neon requantizes along the fourth axis from the end gets only the first vector of each row.",
    "Quantize the inputs to the output's quantization first, or reshape them to three dimensions.",
)
def concatenate_batch_lanes(call: Call) -> Variant | None:
    """The variant that allows any value in the whole vectors of a requantized input's rows, after the first.

    It applies if the inputs are joined along the fourth axis from the end, and a row holds two vectors or more.
    """
    plan = call.plan()
    shape, joined = plan.output.shape, plan.parameters.joined
    unwritten = slice(LANES, shape[-1] - shape[-1] % LANES)
    if joined.axis - len(shape) != _BATCH_AXIS or unwritten.stop <= unwritten.start:
        return None

    def edit(output: Array, actual: Array) -> Array:
        if actual.shape != output.shape:
            return output
        edited = output.copy()
        for number, given in enumerate(plan.operands.values()):
            if given.quant != plan.output.quant:
                place = joined.place_of(number)
                edited[place][..., unwritten] = actual[place][..., unwritten]
        return edited

    return Variant(edits=(edit,))


@defect(
    "acl-defect-35-multiply-wraps",
    "multiply",
    "Neon's fixed-point int8 multiplication wraps from a result below -8192 to the highest value.",
    "Use QASYMM8 for this layer: add 128 to the values and the zero points.",
)
def multiply_wraps(call: Call) -> Variant | None:
    """For int8 input, the variant whose fixed-point product is not kept in range, so that a very low one wraps."""
    unchecked = Variant({multiply.kept_in_range: lambda product, multiplier, offset: product})
    return unchecked if call["a"].dtype == np.int8 else None
