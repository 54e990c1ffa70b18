"""Arm Compute Library 24.11 on OpenCL."""

from ..target import Target
from . import (
    activation,
    add,
    concatenate,
    depth_convert,
    dequantize,
    generate_proposals,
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

TARGET = Target(
    "opencl",
    "Arm Compute Library 24.11 on OpenCL",
    {
        "activation": activation.entries,
        "add": add.entries,
        "concatenate": concatenate.entries,
        "conv2d": layers.entries,
        "deconv2d": layers.entries,
        "depth_convert": depth_convert.entries,
        "depthwise_conv2d": layers.entries,
        "dequantize": dequantize.entries,
        "fully_connected": layers.entries,
        "generate_proposals": generate_proposals.entries,
        "matmul": matmul.entries,
        "mean": mean.entries,
        "multiply": multiply.entries,
        "output_stage": output_stage.entries,
        "pool2d": pool2d.entries,
        "quantize": quantize.entries,
        "resize2d": resize2d.entries,
        "softmax": softmax.entries,
        "subtract": add.subtract_entries,
        "upsample2d": upsample2d.entries,
    },
    exact_division=False,
)
