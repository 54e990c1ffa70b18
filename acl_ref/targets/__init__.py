"""The runtimes whose results acl_ref gives. Each is a file or folder here, which defines `TARGET`."""

from functools import cache
from importlib import import_module

from .. import checks
from ..choices import TargetName
from .target import Target

_MODULES: dict[TargetName, str] = {
    "neon": "neon",
    "opencl": "opencl",
    "neon-53": "neon53",
    "armv7": "armv7",
    "litert": "litert",
    "litert-2.3": "litert.release_2_3",
    "tflite-micro": "tflite_micro",
    "tflite-micro-2026.09": "tflite_micro.september_2026",
    "tflite-micro-single": "tflite_micro.single_rounding",
    "onnxruntime": "onnxruntime",
    "onnxruntime-arm": "onnxruntime_arm",
}
TARGETS = tuple(_MODULES)


def checked_target(target: object) -> TargetName:
    """The `target` argument, as one of `TARGETS`."""
    return checks.choice("target", target, TARGETS)


@cache
def target_named(name: str) -> Target:
    """The table of one of `TARGETS`. It is imported on first use, which keeps start-up quick."""
    target: Target = import_module(f".{_MODULES[checked_target(name)]}", __name__).TARGET
    return target
