"""Defects of the element-wise operators."""

import numpy as np

from .... import simd
from ....call import Call
from ....checks import Array
from ....formats import DataType
from ....targets.neon import softmax
from ...mistakes.integers import as_on_arm, by_way_of_int64, overflowing_quantize
from ...variants import Variant
from ..declaring import defect
from .common import by_loop, with_the_second_inputs_scale


@defect(
    "acl-defect-1-quantize-overflow",
    "quantize",
    "infinity, NaN and values whose x / scale leaves int32 wrap around.",
    "Clamp the input, and replace NaN, before quantizing.",
)
def quantize_overflow(call: Call) -> Variant:
    """The variant in which x / scale plus the zero point wraps in int32, as Neon's lanes and leftover loop have it."""
    return overflowing_quantize(as_on_arm, by_way_of_int64)


@defect(
    "acl-defect-2-qsymm8-lanes",
    "quantize",
    "quantizing to QSYMM8 on Neon gives 0 in every vector lane.",
    "Quantize to QASYMM8_SIGNED with zero point 0.",
)
def qsymm8_lanes(call: Call) -> Variant | None:
    """For QSYMM8 output, the variant that gives 0 in every whole vector, and right values only in the leftover."""

    def edit(output: Array, actual: Array) -> Array:
        return by_loop(np.zeros_like(output).ravel(), output.ravel()).reshape(output.shape)

    return Variant(edits=(edit,)) if call["quant"].data_type is DataType.QSYMM8 else None


@defect(
    "acl-defect-10-softmax-distance",
    "softmax",
    "int8 softmax on Neon caps a value's distance from its row's maximum at 127 in vector lanes.",
    "Use QASYMM8 for this layer, or a scale at which 127 steps already give probability 0.",
)
def softmax_distance(call: Call) -> Variant | None:
    """For int8 input, the variant whose lanes take a value to be at most 127 below its row's maximum."""
    capped = Variant({softmax.lane_distance: lambda distance: np.minimum(distance, 127).astype(np.float32)})
    return capped if call["x"].dtype == np.int8 else None


@defect(
    "acl-defect-11-add-broadcast-scale",
    "add",
    "if the first input has one column and a scale ratio is above 15, Neon's lanes read it with the second's scale.",
    "Pass the broadcast input second.",
)
def broadcast_scale(call: Call) -> Variant | None:
    """If a quantized first input has one column, the variant whose lanes read it with the second input's scale."""
    return with_the_second_inputs_scale(call, simd.vfma)
