"""Defects of the element-wise operators and the output stages."""

from ....oracle.calls import Call
from ....oracle.defect_list import DefectList
from ....oracle.mistakes.integers import as_on_x86, overflowing_quantize
from ....oracle.variants import Variant, changing
from ...neon.defects import elementwise, stages

DEFECTS = DefectList("ACL 24.11")
DEFECTS += [stages.float_stage_bound, stages.widening_wraps]


@DEFECTS.share(elementwise.quantize_overflow, "quantize")
def quantize_overflow(call: Call) -> Variant:
    return overflowing_quantize(as_on_x86, as_on_x86)


@DEFECTS.share(stages.shift_range, "output_stage")
def shift_range(call: Call) -> Variant | None:
    return changing(shift=abs(call["shift"]) % 32) if stages.shift_range.variants(call) else None
