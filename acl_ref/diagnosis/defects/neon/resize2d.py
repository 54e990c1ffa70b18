"""The defect of resizing."""

from ....call import Call
from ...variants import Variant, changing
from ..declaring import defect


@defect(
    "acl-defect-37-nearest-ignores-quant",
    "resize2d",
    "a nearest resize on Neon copies stored values, whatever the output's quantization.",
    "Resize to the input's quantization, and then requantize with `quantize`.",
)
def nearest_ignores_quant(call: Call) -> Variant | None:
    """For a nearest resize to another quantization, the variant that only copies the stored values."""
    return changing(quant=None) if call["kind"] == "nearest" and call.plan().parameters.requantizes else None
