"""A defect of the activation functions, at the extreme scales that dead layers have. The model is of x86-64 builds."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32
from ....formats import Quant
from ....parameters.activation import CLAMPS
from ....targets.common.activations import stored_bounds
from ....targets.litert.activation import rescale_by
from ....targets.litert.rescale import quantize_multiplier
from ...mistakes.integers import as_on_x86
from ...variants import Variant, is_quantized
from ..declaring import defect


@defect(
    "tflite-defect-activation-overflow",
    "activation",
    "a clamp or leaky_relu wraps around where a rescaled input, or a bound over the output scale, leaves int32.",
    "Keep the output's scale above 2**-15 times the input's, and above 2**-28.",
)
def activation_overflow(call: Call) -> Variant | None:
    """The kernel without acl_ref's limit on its factor, and with bounds that wrap."""

    def wrapping_bounds(clamp: str, quant: Quant) -> tuple[int, int]:
        steps = np.array(CLAMPS[clamp], FLOAT32) / quant.scale
        low, high = as_on_x86(steps + np.copysign(np.float32(0.5), steps)) + np.int32(quant.offset)
        return max(int(low), quant.data_type.min), min(int(high), quant.data_type.max)

    if not is_quantized(call):
        return None
    with_unlimited_factor = Variant({rescale_by: quantize_multiplier})
    if call["function"] in ("relu6", "relu_n1_to_1"):
        return Variant({**with_unlimited_factor.swaps, stored_bounds: wrapping_bounds})
    return with_unlimited_factor
