"""Real runtimes to compare with: LiteRT, TFLite Micro and ONNX Runtime.

Each of the modules `litert`, `tflite_micro` and `onnxruntime` has `run(call)`, which gives that runtime's output, and a
function for each operator. Running them needs the `peers` extra, and the `tflite` or `onnx` extra.

The module `cmsis_nn` makes a back end of any C function that has the signature of one of CMSIS-NN's kernels.
"""

import importlib
from types import ModuleType

from .targets import installed_target

# `onnxruntime` is left out, because it cannot be imported without its extra.
__all__ = ["cmsis_nn", "installed_target", "litert", "tflite_micro"]


def __getattr__(name: str) -> ModuleType:
    """Import a back end when it is first named."""
    if name not in ("cmsis_nn", "litert", "onnxruntime", "tflite_micro"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
