"""Fused activations, which are clamps."""

import math
from typing import Any

import numpy as np

from ..formats import Quant
from ..lanes import Kernel, Loop
from ..neon import vclamp

REAL_BOUNDS = {"relu": (0, math.inf), "relu6": (0, 6), "relu_n1_to_1": (-1, 1)}


def bounds_of(activation: str | None, quant: Quant | None) -> Any:
    """An activation's (low, high) as stored values; None if it changes nothing."""
    if activation is None or quant is None:
        return activation and REAL_BOUNDS[activation]
    kind = quant.data_type

    def stored(real: float) -> int:
        steps = math.floor(min(float(np.float32(abs(real)) / quant.scale), 2.0**16) + 0.5)  # ties away from zero
        return min(max(quant.offset + (steps if real > 0 else -steps), kind.min), kind.max)

    bounds = tuple(map(stored, REAL_BOUNDS[activation]))
    return None if bounds == (kind.min, kind.max) else bounds


def followed_by(kernel: Kernel, activation: str | None, quant: Quant | None) -> Kernel:
    bounds = bounds_of(activation, quant)
    if bounds is None:
        return kernel

    def clamped(loop: Loop) -> Loop:
        return lambda *operands: vclamp(loop(*operands), *bounds)

    return kernel.with_each_loop(clamped)
