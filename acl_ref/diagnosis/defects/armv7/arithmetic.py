"""AArch64's defects of multiplication, subtraction, concatenation and the mean. Two take another form here."""

from .... import neon
from ....call import Call
from ....targets.neon.add import repeated_term
from ...mistakes.integers import as_on_arm, overflowing_quantize
from ...variants import Variant, is_quantized
from ..declaring import another_model_of
from ..neon import arithmetic as on_aarch64


@another_model_of(on_aarch64.quantize_overflow, "multiply subtract concatenate")
def quantize_overflow(call: Call) -> Variant | None:
    return overflowing_quantize(as_on_arm, as_on_arm) if is_quantized(call) else None


@another_model_of(on_aarch64.broadcast_scale, "subtract")
def broadcast_scale(call: Call) -> Variant | None:
    p = call.plan().parameters
    if not p or p.repeated != "a":
        return None
    return Variant({repeated_term: lambda offset, a, scale: neon.vmla(offset, a, -p.b.scale / p.out.scale)})
