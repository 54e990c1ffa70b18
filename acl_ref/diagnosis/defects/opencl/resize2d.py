"""The defect of resizing."""

import numpy as np

from ....call import Call
from ....targets.opencl.resize2d import printed_scale
from ...variants import Variant, is_quantized
from ..declaring import defect


@defect(
    "acl-defect-39-opencl-resize-tiny-scale",
    "resize2d",
    "an NCHW bilinear resize on OpenCL takes a scale below 0.0000005 as 0, and divides by it.",
    "Give the tensor a scale of 1 for the resize; the result does not depend on it.",
)
def tiny_scale(call: Call) -> Variant | None:
    """For a quantized bilinear resize in NCHW: the variant that cuts the quantization's scale to six decimals."""
    applies = is_quantized(call) and (call["kind"], call["layout"]) == ("bilinear", "NCHW")
    return Variant({printed_scale: lambda scale: np.float32(f"{scale:.6f}")}) if applies else None
