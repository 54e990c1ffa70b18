"""The defects that TFLite Micro has and LiteRT has not. The models are of its x86-64 build."""

import numpy as np

from ....call import Call
from ....checks import INT32, INT64
from ....formats import DataType
from ....geometry import TO_NHWC
from ...variants import Variant, changing
from ..declaring import defect
from .overflows import WITHOUT_GUARDS


@defect(
    "tflite-defect-sigmoid-radius",
    "activation",
    "int8 logistic and tanh give only -128 and 127, even for real 0, at an input scale from 8 up or below 2**-28.",
    "Requantize the input to a scale between those first.",
)
def sigmoid_radius(call: Call) -> Variant | None:
    """An output that is only -128 and 127, because the radius within which inputs are computed is 0 or -1."""
    entry = call.plan().entry
    return WITHOUT_GUARDS if entry.source is DataType.QASYMM8_SIGNED and entry.mode in ("logistic", "tanh") else None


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
