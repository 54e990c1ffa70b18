"""What many kernels of the TFLite targets share."""

from ... import scalar
from ...checks import FLOAT32_MAX, Array
from ...formats import BYTE_TYPES, DataType, Quant, zero_point
from ..target import Verified

LITERT = Verified("LiteRT 2.4's reference kernels", "litert")
QUANTIZED_TYPES = (*BYTE_TYPES, DataType.QSYMM16)
SIGNED_TYPES = (DataType.QASYMM8_SIGNED, DataType.QSYMM16)


def finite(s: Array) -> Array:
    """Clamp floats to the largest finite ones, as TFLite does with a result that has no fused activation."""
    return scalar.clamp(s, -FLOAT32_MAX, FLOAT32_MAX)


def stored(steps: Array, quant: Quant) -> Array:
    """Add the zero point to int32 steps, which may wrap, and then saturate them to the output's type."""
    return scalar.saturate(scalar.add(steps, zero_point(quant)), quant.data_type.dtype)
