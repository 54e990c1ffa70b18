"""The defect of the mean."""

from ....oracle.calls import Call
from ....oracle.defect_list import DefectList
from ....oracle.variants import Variant
from ..mean import sum_can_overflow

DEFECTS = DefectList("LiteRT and TFLite Micro")


@DEFECTS.add(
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
