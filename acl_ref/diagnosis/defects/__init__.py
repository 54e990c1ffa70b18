"""What each target's real runtime gets wrong."""

from dataclasses import replace

from ...targets import target_named
from ..variants import Cause
from . import armv7, litert, neon, neon53, onnxruntime, opencl
from .declaring import Defects

# A derived target that is not listed has the defects of its parent.
_BY_TARGET: dict[str, Defects] = {
    "neon": neon.DEFECTS,
    "opencl": opencl.DEFECTS,
    "neon-53": neon53.DEFECTS,
    "armv7": armv7.DEFECTS,
    "litert": litert.DEFECTS,
    "litert-2.3": litert.RELEASE_2_3_DEFECTS,
    "tflite-micro": litert.MICRO_DEFECTS,
    "onnxruntime": onnxruntime.DEFECTS,
    "onnxruntime-arm": onnxruntime.ARM_DEFECTS,
}


def listed_defects(target: str) -> list[Cause]:
    """The defects of a target's runtime, each described as that runtime's."""
    if target not in _BY_TARGET:
        parent = target_named(target).parent
        return listed_defects(parent.name) if parent else []
    runtime, causes = _BY_TARGET[target]
    return [replace(cause, what=f"A defect of {runtime}: {cause.what}") for cause in causes]
