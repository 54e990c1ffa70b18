"""Which targets stand for the runtimes that read `.tflite` files, and which of them fits the installed version."""

from __future__ import annotations

import platform
import re
from importlib import metadata
from typing import NamedTuple

from .. import checks
from ..choices import TargetName

TFLITE_TARGETS = ("litert", "litert-2.3", "tflite-micro", "tflite-micro-2026.09", "tflite-micro-single")
DEFAULT_TFLITE_TARGET = "litert"  # it takes more of the format than TFLite Micro


class _Wheel(NamedTuple):
    """A runtime's Python package, and the version at which its arithmetic changed."""

    package: str
    first_latest: tuple[int, ...]  # the numbers in the first version that has the arithmetic of `latest`
    latest: TargetName
    older: TargetName


_LITERT = _Wheel("ai-edge-litert", (2, 4), "litert", "litert-2.3")
# TFLite Micro has only nightly builds, whose versions are the time of the build: 0.dev20261013214400.
_MICRO = _Wheel("tflite-micro", (0, 20261013000000), "tflite-micro", "tflite-micro-2026.09")
_WHEELS = {"litert": _LITERT, "xnnpack": _LITERT, "tflite-micro": _MICRO}


def installed_target(runtime: str) -> TargetName:
    """The target that fits the version of a runtime that is installed here.

    Args:
        runtime: "litert", "xnnpack" (which comes with LiteRT), "tflite-micro" or "onnxruntime".

    Returns:
        The target's name. If the runtime is not installed, that of its latest version.

    Raises:
        ValueError: The runtime is none of those.
    """
    runtime = checks.choice("runtime", runtime, (*_WHEELS, "onnxruntime"))
    if runtime == "onnxruntime":
        return "onnxruntime-arm" if platform.machine().lower() in ("aarch64", "arm64") else "onnxruntime"
    wheel = _WHEELS[runtime]
    try:
        version = metadata.version(wheel.package)
    except metadata.PackageNotFoundError:
        return wheel.latest
    numbers = tuple(int(digits) for digits in re.findall(r"\d+", version))
    return wheel.latest if numbers >= wheel.first_latest else wheel.older
