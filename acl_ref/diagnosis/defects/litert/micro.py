"""The defects that TFLite Micro has and LiteRT has not. The models are of its x86-64 build."""

import numpy as np

from ....call import Call
from ....checks import INT32, INT64, Array
from ....formats import DataType
from ....geometry import TO_NHWC
from ...variants import Variant, changing, is_quantized
from ..declaring import another_model_of, defect
from .activation import activation_overflow


@another_model_of(activation_overflow, "activation")
def relu6_overflow(call: Call) -> Variant | None:
    """The upper bound wraps to the lowest value. It is tested first, so every input above that value becomes it."""
    x = call["x"]
    if call["function"] != "relu6" or not is_quantized(call) or 6 / x.quant.scale < 2**31:
        return None
    lowest = x.dtype.type(x.quant.data_type.min)
    return Variant(edits=(lambda output, actual: np.where(x.data > lowest, lowest, output),))


@defect(
    "tflite-defect-sigmoid-radius",
    "activation",
    "int8 logistic and tanh give only -128 and 127, even for real 0, at an input scale from 8 up or below 2**-28.",
    "Requantize the input to a scale between those first.",
)
def sigmoid_radius(call: Call) -> Variant | None:
    """An output that is only -128 and 127, because the radius within which inputs are computed is 0 or -1."""
    entry = call.plan().entry
    if entry.source is not DataType.QASYMM8_SIGNED or entry.mode not in ("logistic", "tanh"):
        return None
    quant = call["x"].quant
    last_low = quant.offset + int(2**-29 <= quant.scale < 2**-28)  # there the radius is -1, and elsewhere 0

    def saturated(output: Array, actual: Array) -> Array:
        return np.where(call["x"].data > last_low, np.int8(127), np.int8(-128))

    return None if 2**-28 <= quant.scale < 8 else Variant(edits=(saturated,))


@defect(
    "tflite-defect-transpose-conv-bias",
    "deconv2d",
    "the int32 bias of a transposed convolution of int16 is read as int64, and so also past its end.",
    "Give the layer an int64 bias.",
)
def transpose_conv_bias(call: Call) -> Variant | None:
    """Each channel of the first half gets two neighbouring values as one. The rest get whatever follows the bias."""
    bias = call["bias"]
    if bias is None or call.plan().entry.source is not DataType.QSYMM16 or call.plan().operands["bias"].dtype != INT32:
        return None
    defined = len(bias) // 2
    misread = np.zeros(len(bias), INT64)
    misread[:defined] = bias[: 2 * defined].astype("<i4").view("<i8")
    later_axes = 3 - TO_NHWC[call["layout"]][3]
    is_undefined = (np.arange(len(bias)) >= defined).reshape(-1, *[1] * later_axes)
    return changing(bias=misread) & Variant(edits=(lambda output, actual: np.where(is_undefined, actual, output),))
