"""The operators. Each has a file of its name here, which defines `OPERATOR`: its checks, plan and exact value."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common.definition import Operator

OPERATORS = (
    "activation",
    "add",
    "batch_matmul",
    "concatenate",
    "conv2d",
    "deconv2d",
    "depth_convert",
    "depthwise_conv2d",
    "dequantize",
    "elementwise",
    "fully_connected",
    "generate_proposals",
    "matmul",
    "mean",
    "multiply",
    "output_stage",
    "pool2d",
    "quantize",
    "reduce_sum",
    "resize2d",
    "softmax",
    "subtract",
    "upsample2d",
)


@cache
def operator_named(name: str) -> "Operator":
    """The definition of one of `OPERATORS`. Its file is imported on first use, which keeps start-up quick."""
    operator: Operator = import_module(f".{name}", __name__).OPERATOR
    return operator
