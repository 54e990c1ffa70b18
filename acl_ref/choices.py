"""The arguments that are one of a few names, as types, so that a type checker catches a misspelt one.

At run time each name is also accepted in any letter case.
"""

from typing import Literal, TypeAlias

TargetName: TypeAlias = Literal[
    "neon",
    "opencl",
    "neon-53",
    "armv7",
    "litert",
    "litert-2.3",
    "tflite-micro",
    "tflite-micro-2026.09",
    "tflite-micro-single",
    "onnxruntime",
    "onnxruntime-arm",
]
Layout: TypeAlias = Literal["NHWC", "NCHW"]
FusedActivation: TypeAlias = Literal["relu", "relu6", "relu_n1_to_1"]
