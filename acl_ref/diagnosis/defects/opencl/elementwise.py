"""Defects of the element-wise operators and the output stages."""

from ....call import Call
from ...mistakes.integers import as_on_arm, as_on_x86, overflowing_quantize
from ...variants import Variant, changing
from ..declaring import another_model_of
from ..neon import elementwise, stages


@another_model_of(elementwise.quantize_overflow, "quantize")
def quantize_overflow(call: Call) -> list[Variant]:
    """Two variants of a quantization that overflows int32, since OpenCL leaves that conversion to the device.

    An x86 gives the lowest int32, and an NVIDIA H100 saturates. In both, adding the zero point can then wrap.
    """
    return [overflowing_quantize(convert, convert) for convert in (as_on_x86, as_on_arm)]


@another_model_of(stages.shift_range, "output_stage")
def shift_range(call: Call) -> Variant | None:
    """A shift outside 0 to 31, which OpenCL takes without its sign and modulo 32."""
    return changing(shift=abs(call["shift"]) % 32) if stages.shift_range.variants(call) else None
