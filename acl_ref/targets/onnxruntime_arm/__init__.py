"""ONNX Runtime's CPU kernels on AArch64. Addition is in fixed point there, and multiply-adds are fused."""

from functools import partial

from ... import scalar
from .. import onnxruntime
from ..onnxruntime import arithmetic, resize2d
from ..target import Verified
from .add import add

TARGET = onnxruntime.TARGET.derive(
    "onnxruntime-arm",
    "ONNX Runtime's CPU kernels on AArch64",
    verified=Verified("ONNX Runtime 1.32 on AArch64", "onnxruntime-arm"),
    replaced={
        "add": partial(arithmetic.add_entries, add),
        "multiply": partial(arithmetic.multiply_entries, scalar.fma),
        "resize2d": partial(resize2d.entries, scalar.fma),
    },
)
