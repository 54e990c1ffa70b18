"""Defects of the activation functions, at the extreme scales that dead layers have. The models are of x86-64 builds."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32, Array
from ....formats import DataType, Quant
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
    def unlimited(factor: float) -> tuple[int, int]:
        multiplier, shift = quantize_multiplier(factor)
        return multiplier, shift if shift >= 0 else -(-shift % 32)

    def wrapping_bounds(clamp: str, quant: Quant) -> tuple[int, int]:
        steps = np.array(CLAMPS[clamp], FLOAT32) / quant.scale
        low, high = as_on_x86(steps + np.copysign(np.float32(0.5), steps)) + np.int32(quant.offset)
        return max(int(low), quant.data_type.min), min(int(high), quant.data_type.max)

    def six_as_lowest(output: Array, actual: Array) -> Array:
        """TFLite Micro tests the upper bound first, so only the lowest input gets to the lower one."""
        lowest = call["x"].quant.data_type.min
        return np.where(call["x"].data > lowest, output.dtype.type(lowest), output)

    if not is_quantized(call):
        return None
    if (call["target"], call["function"]) == ("tflite-micro", "relu6"):
        return Variant(edits=(six_as_lowest,)) if 6 / call["x"].quant.scale >= 2**31 else None
    has_bounds = call["function"] in ("relu6", "relu_n1_to_1")
    return Variant({rescale_by: unlimited, stored_bounds: wrapping_bounds} if has_bounds else {rescale_by: unlimited})


@defect(
    "tflite-defect-sigmoid-radius",
    "activation",
    "int8 logistic and tanh give only -128 and 127, even for real 0, at an input scale from 8 up or below 2**-28.",
    "Requantize the input to a scale between those first.",
)
def sigmoid_radius(call: Call) -> Variant | None:
    entry = call.plan().entry
    if (call["target"], entry.source) != ("tflite-micro", DataType.QASYMM8_SIGNED) or entry.mode not in (
        "logistic",
        "tanh",
    ):
        return None
    quant = call["x"].quant
    last_low = quant.offset + int(2**-29 <= quant.scale < 2**-28)  # there the radius is -1, and elsewhere 0

    def saturated(output: Array, actual: Array) -> Array:
        return np.where(call["x"].data > last_low, np.int8(127), np.int8(-128))

    return None if 2**-28 <= quant.scale < 8 else Variant(edits=(saturated,))
