"""Defects of addition, subtraction, multiplication and concatenation."""

from dataclasses import replace

import numpy as np

from .... import dispatch, scalar
from ....call import Call
from ....checks import Array
from ....formats import DataType
from ....kernel import Kernel
from ....parameters.conversions import Part
from ....targets.common.sequences import real_value
from ....targets.target import Entry
from ...mistakes.integers import as_on_x86
from ...variants import Variant, is_quantized
from ..declaring import another_model_of, defect
from ..neon import elementwise

_HEIGHT_AXIS = -2


@another_model_of(elementwise.quantize_overflow, "add subtract multiply concatenate")
def quantize_overflow(call: Call) -> Variant | None:
    """For quantized input, the variant in which a result beyond int32 becomes the lowest int32.

    The kernels call convert_int_rte, which does not saturate, and this is what PoCL on x86-64 makes of it.
    """
    return Variant({scalar.round_even: lambda s: as_on_x86(np.rint(s))}) if is_quantized(call) else None


@defect(
    "acl-defect-36-opencl-concatenate-sign",
    "concatenate",
    "an int8 input that OpenCL requantizes along the last axis but one is read, and saturated, as uint8.",
    "Quantize the inputs to the output's quantization first, or give them one more axis of length 1 at the end.",
)
def concatenate_sign(call: Call) -> Variant | None:
    """For int8 inputs joined along the last axis but one, the variant that requantizes their bytes as uint8."""

    def as_unsigned(entry: Entry, p: Part | None) -> Kernel:
        def work_item(s: Array) -> Array:
            assert p
            real = real_value(s.view(np.uint8), p.source.offset, p.source.scale)
            steps = scalar.add(scalar.divide(real, p.out.scale), np.float32(p.out.offset))
            return scalar.saturate(scalar.round_even(steps), np.dtype(np.uint8)).view(np.int8)

        return replace(entry.build(p), body=work_item) if p else entry.build(p)

    plan = call.plan()
    along_height = plan.parameters.axis - len(plan.output.shape) == _HEIGHT_AXIS
    return (
        Variant({dispatch.build: as_unsigned}) if along_height and plan.entry.out is DataType.QASYMM8_SIGNED else None
    )
