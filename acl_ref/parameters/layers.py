"""The parameters of the layers with weights, and of the matrix product."""

from typing import NamedTuple

import numpy as np

from ..checks import Array, Dtype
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


def real_multiplier(p: QuantizedLayer) -> Array:
    """The real factor from a layer's sums to its output's steps, in float64: one for all channels, or one for each."""
    if p.rescale:
        return np.asarray(np.ldexp(np.asarray(p.rescale[0], np.float64), -31 - p.rescale[1]))
    return np.asarray(np.float64(p.x.scale) * p.weights.scale / p.out.scale)


class FloatLayer(NamedTuple):
    """What a kernel needs to turn a float layer's sums into outputs."""

    dtype: Dtype
    bounds: Bounds
    groups: int


FactorQuants = tuple[Quant, Quant]
