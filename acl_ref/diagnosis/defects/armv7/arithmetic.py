"""AArch64's defects of multiplication, subtraction and concatenation, with the outputs that Armv7 gives."""

from .... import simd
from ....call import Call
from ...mistakes.integers import as_on_arm, overflowing_quantize
from ...variants import Variant, is_quantized
from ..declaring import another_model_of
from ..neon import arithmetic as on_aarch64
from ..neon.common import with_the_second_inputs_scale


@another_model_of(on_aarch64.quantize_overflow, "multiply subtract concatenate")
def quantize_overflow(call: Call) -> Variant | None:
    """The overflow of a float that leaves int32, where Armv7 saturates in the lanes and in the leftover alike."""
    return overflowing_quantize(as_on_arm, as_on_arm) if is_quantized(call) else None


@another_model_of(on_aarch64.broadcast_scale, "subtract")
def broadcast_scale(call: Call) -> Variant | None:
    """If a subtraction broadcasts its first input along rows, the variant that reads it with the second's scale.

    Unlike AArch64, Armv7 rounds the product before it adds it.
    """
    return with_the_second_inputs_scale(call, simd.vmla)
