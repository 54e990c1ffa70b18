"""What ONNX Runtime gets wrong, modelled so that a diagnosis recognises its output."""

from ..declaring import Defects
from .pair_saturation import pair_saturation
from .results import ceil_mode_divisor, conversion_overflow

DEFECTS = Defects("ONNX Runtime on x86-64", [pair_saturation, ceil_mode_divisor, conversion_overflow])
ARM_DEFECTS = Defects("ONNX Runtime on AArch64", [ceil_mode_divisor])
