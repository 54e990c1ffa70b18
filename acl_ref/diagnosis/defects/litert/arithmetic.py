"""Defects of the mean and of concatenation."""

from ....call import Call
from ....targets.litert.mean import sum_can_overflow
from ...mistakes.integers import as_on_x86, overflowing_quantize
from ...variants import Variant
from ..declaring import another_model_of, defect
from . import overflows


@another_model_of(overflows.conversion_overflow, "concatenate")
def conversion_overflow(call: Call) -> Variant:
    return overflowing_quantize(as_on_x86, as_on_x86)


@defect(
    "tflite-defect-mean-overflow",
    "mean",
    "the sum of a mean wraps around, from 65,536 int16 values or 8 million 8-bit ones.",
    "Take the mean one axis at a time.",
)
def mean_overflow(call: Call) -> Variant | None:
    p = call.plan().parameters
    if not (p.quants and sum_can_overflow(p.quants[0], p.inputs_for_each)):
        return None
    return Variant({sum_can_overflow: lambda source, count: False})
