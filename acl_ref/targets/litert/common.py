"""What the rows of both TFLite targets share."""

from ... import scalar
from ...checks import FLOAT32_MAX, Array
from ...formats import BYTE_TYPES, DataType
from ..target import Verified

LITERT = Verified("LiteRT 2.4's reference kernels", "litert")
QUANTIZED_TYPES = (*BYTE_TYPES, DataType.QSYMM16)


def finite(s: Array) -> Array:
    """TFLite always clamps a float result. With no activation, the bounds are the largest finite floats."""
    return scalar.clamp(s, -FLOAT32_MAX, FLOAT32_MAX)
