"""The parameters of the layers with weights, and of the matrix product."""

from typing import NamedTuple

from ..checks import Dtype
from ..formats import Quant
from ..kernel import Bounds
from ..multiplier import PerChannel


class QuantizedLayer(NamedTuple):
    """What a kernel needs to turn a quantized layer's sums into outputs."""

    x: Quant
    weights: Quant
    out: Quant
    bounds: Bounds
    rescale: tuple[PerChannel, PerChannel] | None  # a multiplier and shift in the place of those from the scales
    accumulator: Dtype  # int32, or int64 for 16-bit input unless its bias is int32
    groups: int


class FloatLayer(NamedTuple):
    """What a kernel needs to turn a float layer's sums into outputs."""

    dtype: Dtype
    bounds: Bounds
    groups: int


FactorQuants = tuple[Quant, Quant]
