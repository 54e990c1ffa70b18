"""A defect of the activation functions, at the extreme scales that dead layers have. The model is of x86-64 builds."""

from ....call import Call
from ....parameters.activation import CLAMPS
from ...variants import Variant, is_quantized
from ..declaring import defect
from .overflows import WITHOUT_GUARDS


@defect(
    "tflite-defect-activation-overflow",
    "activation",
    "a clamp or leaky_relu wraps around where a rescaled input, or a bound over the output scale, leaves int32.",
    "Keep the output's scale above 2**-15 times the input's, and above 2**-28.",
)
def activation_overflow(call: Call) -> Variant | None:
    """The kernel without acl_ref's limit on its factor, and with bounds that wrap."""
    return WITHOUT_GUARDS if is_quantized(call) and call["function"] in (*CLAMPS, "leaky_relu") else None
