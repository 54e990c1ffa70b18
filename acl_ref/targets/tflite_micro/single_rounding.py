"""TFLite Micro built with TFLITE_SINGLE_ROUNDING, or CMSIS-NN with CMSIS_NN_USE_SINGLE_ROUNDING.

Wherever the default build rounds a rescaled int32 twice, this one rounds a 64-bit product once. No wheel of it is
published, so the tests cannot ask it live. They replay recorded outputs of CMSIS-NN.
"""

from functools import partial

from ..litert import add, layers, mean, output_stage
from ..litert.rescale import Scaling, multiply_and_round_once
from ..target import Verified
from . import TARGET as MICRO
from . import activation, entries

_ROUNDING_ONCE = Scaling(rescale=multiply_and_round_once)
_RESCALING_OPERATORS = {
    "activation": activation.entries,
    "add": add.entries,
    "batch_matmul": entries.for_batch_matmul,
    "conv2d": layers.conv2d_entries,
    "deconv2d": entries.for_deconv2d,
    "depthwise_conv2d": layers.depthwise_entries,
    "elementwise": entries.for_elementwise,
    "fully_connected": entries.for_fully_connected,
    "mean": mean.entries,
    "multiply": entries.for_multiply,
    "output_stage": output_stage.entries,
    "quantize": entries.for_quantize,
    "reduce_sum": mean.sum_entries,
    "softmax": entries.for_softmax,
    "subtract": add.subtract_entries,
}

TARGET = MICRO.derive(
    "tflite-micro-single",
    "TFLite Micro or CMSIS-NN, built to round once",
    verified=Verified("recordings of CMSIS-NN, for six int8 operators", judge=None),
    inherits=entries.is_in_micro,
    replaced={operator: partial(listing, _ROUNDING_ONCE) for operator, listing in _RESCALING_OPERATORS.items()},
)
