"""The activations that are a clamp, which other operators can fuse."""

import math

import numpy as np

from ..caching import remembered
from ..formats import Quant

ACTIVATIONS = {"relu": (0, math.inf), "relu6": (0, 6), "relu_n1_to_1": (-1, 1)}  # each is a clamp to these reals


@remembered(256)
def activation_bounds(activation: str, quant: Quant | None) -> tuple[float, float]:
    """The lowest and highest result of a clamping activation: stored values, or reals if `quant` is None."""
    if quant is None:
        return ACTIVATIONS[activation]

    def stored(real: float) -> int:
        steps = math.floor(min(float(np.float32(abs(real)) / quant.scale), 2.0**16) + 0.5)  # ties away from zero
        return min(max(quant.offset + (steps if real > 0 else -steps), quant.data_type.min), quant.data_type.max)

    low, high = ACTIVATIONS[activation]
    return stored(low), stored(high)
