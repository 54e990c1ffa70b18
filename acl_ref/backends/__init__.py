"""Real runtimes to compare with, LiteRT, TFLite Micro and ONNX Runtime, and the files that they run."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """The back ends need extras, so each is imported when it is first named."""
    if name not in ("litert", "onnxruntime", "tflite_micro"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
