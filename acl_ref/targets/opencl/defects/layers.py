"""Defects of the layers with weights."""

import numpy as np

from ....multiplier import flush_to_zero
from ....oracle.calls import Call
from ....oracle.defect_list import DefectList
from ....oracle.variants import Variant, is_quantized

DEFECTS = DefectList("ACL 24.11")


@DEFECTS.add(
    "acl-defect-16-opencl-tiny-multiplier",
    "conv2d depthwise_conv2d deconv2d fully_connected",
    "on OpenCL, a layer whose multiplier is below 2**-32 takes its shift modulo 32.",
    "Use a finer output scale; with this one every output is the zero point.",
)
def tiny_multiplier(call: Call) -> Variant | None:
    if not is_quantized(call):
        return None
    return Variant({flush_to_zero: lambda multiplier, shift: (multiplier, np.fmod(shift, 32))})
