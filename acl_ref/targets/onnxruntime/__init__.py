"""ONNX Runtime's CPU kernels on x86-64, with AVX2 or later. They rescale in float32, and round ties to even.

A vector loop and its tail always agree, so every kernel here is written as scalar code.
"""

from ...parameters.stage import FLOAT
from ..case_rules import CaseRules
from ..target import Target
from . import activation, arithmetic, averages, conversions, layers, resize2d, softmax

_NO_INTEGER_MULTIPLIER = {"multiplier": None, "shift": None}

TARGET = Target(
    "onnxruntime",
    "ONNX Runtime's CPU kernels on x86-64",
    {
        "activation": activation.entries,
        "add": arithmetic.add_entries,
        "batch_matmul": layers.entries,
        "concatenate": conversions.concatenate_entries,
        "conv2d": layers.entries,
        "deconv2d": layers.float_entries,
        "depthwise_conv2d": layers.entries,
        "dequantize": conversions.dequantize_entries,
        "fully_connected": layers.entries,
        "matmul": layers.matmul_entries,
        "mean": averages.mean_entries,
        "multiply": arithmetic.multiply_entries,
        "output_stage": layers.output_stage_entries,
        "pool2d": averages.pool_entries,
        "quantize": conversions.quantize_entries,
        "resize2d": resize2d.entries,
        "softmax": softmax.entries,
        "subtract": arithmetic.subtract_entries,
    },
    multiplier_precision=None,
    has_channel_offsets=True,
    case_rules=CaseRules(
        any_output_quant=True,
        pins={
            **dict.fromkeys(("conv2d", "depthwise_conv2d", "fully_connected"), _NO_INTEGER_MULTIPLIER),
            "output_stage": {"stage": FLOAT},
            "softmax": {"beta": 1.0},
        },
    ),
)
