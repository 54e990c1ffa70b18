"""LiteRT's reference kernels, which its op resolver BUILTIN_REF selects. They are scalar C++, with no lanes."""

from ...checks import FLOAT64
from ..case_rules import UNPINNED, CaseRules
from ..target import Target
from . import (
    activation,
    add,
    batch_matmul,
    concatenate,
    depth_convert,
    dequantize,
    elementwise,
    fully_connected,
    layers,
    matmul,
    mean,
    multiply,
    output_stage,
    pool2d,
    quantize,
    resize2d,
    softmax,
    upsample2d,
)
from .in_models import as_in_model

# Generated cases obey TFLite's quantization rules, and nearly all can be written as a model.
_CASE_RULES = CaseRules(
    symmetric_weights=True,
    multipliers_from_scales=True,
    longest_softmax_row=511,  # the runtimes abort on a flat row of 512 bytes
    pins={
        "depth_convert": {"shift": 0},
        "output_stage": {"per_channel": False},
        "pool2d": {"quant": None, "padding": {"same", "valid", UNPINNED}},
    },
)

TARGET = Target(
    "litert",
    "LiteRT's reference kernels",
    {
        "activation": activation.entries,
        "add": add.entries,
        "batch_matmul": batch_matmul.entries,
        "concatenate": concatenate.entries,
        "conv2d": layers.conv2d_entries,
        "deconv2d": layers.deconv2d_entries,
        "depth_convert": depth_convert.entries,
        "depthwise_conv2d": layers.depthwise_entries,
        "dequantize": dequantize.entries,
        "elementwise": elementwise.entries,
        "fully_connected": fully_connected.entries,
        "matmul": matmul.entries,
        "mean": mean.entries,
        "multiply": multiply.entries,
        "output_stage": output_stage.entries,
        "pool2d": pool2d.entries,
        "quantize": quantize.entries,
        "reduce_sum": mean.sum_entries,
        "resize2d": resize2d.entries,
        "softmax": softmax.entries,
        "subtract": add.subtract_entries,
        "upsample2d": upsample2d.entries,
    },
    as_in_model=as_in_model,
    multiplier_precision=FLOAT64,
    takes_any_scale=True,
    case_rules=_CASE_RULES,
)
