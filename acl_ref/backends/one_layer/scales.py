"""A model holds scales where a call may hold a multiplier and a shift. These find scales that stand for them."""

import numpy as np
from numpy.typing import ArrayLike

from ...checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, Array, Dtype

# Scales have 24 bits and a multiplier 31, so about one candidate in 200 fits any one multiplier.
_CANDIDATES = np.random.RandomState(0).uniform(1, 2, 4096).astype(np.float32)


def _real(multiplier: ArrayLike, shift: ArrayLike) -> tuple[Array, Array]:
    """The real value of each multiplier, and how far from that another real may be and still round to it."""
    multipliers, shifts = np.broadcast_arrays(np.atleast_1d(multiplier), np.atleast_1d(shift))
    if multipliers.min() < 2**30:
        raise NotImplementedError("the multipliers that TFLite derives from scales are at least 2**30")
    unit = 2.0 ** (-31.0 - shifts)
    return multipliers * unit, unit / 4


def _as_scales(reals: Array) -> Array:
    """The nearest values that a model can hold as scales: normal float32 numbers."""
    scales: Array = np.clip(reals, FLOAT32_MIN_NORMAL, FLOAT32_MAX).astype(np.float32)
    return scales


def _first(fits: Array) -> int:
    """The index of the first candidate that fits, or NotImplementedError if none does."""
    if not fits.any():
        raise NotImplementedError("no float32 scales give exactly these multipliers")
    return int(fits.argmax())


def ratio_of_scales(multiplier: int, shift: int) -> tuple[float, float]:
    """An input and an output scale whose ratio gives the multiplier."""
    real, margin = _real(multiplier, shift)
    outputs = np.concatenate([[1.0], _CANDIDATES])
    inputs = _as_scales(real * outputs)
    found = _first(abs(inputs / outputs - real) < margin)
    return float(inputs[found]), float(outputs[found])


def layer_scales(
    multiplier: ArrayLike, shift: ArrayLike, given_input: float, output: float, unrounded: bool, product_type: Dtype
) -> tuple[float, Array]:
    """Find an input scale, and a weight scale for each multiplier, from which a runtime derives those multipliers.

    `given_input` is tried first. The `output` scale is not changed, since activations depend on it. `unrounded` is for
    a layer that may use the scales' ratio itself, which must then equal the multiplier. `product_type` is the type in
    which the runtime multiplies the input's scale by the weights'.
    """
    real, margin = _real(multiplier, shift)
    inputs = np.concatenate([[given_input, output], _CANDIDATES])[:, None]
    weights = _as_scales(real * output / inputs)
    products = (inputs * weights).astype(product_type).astype(float)
    found = _first((abs(products / output - real) <= (0 if unrounded else margin)).all(axis=1))
    return float(inputs[found, 0]), weights[found]
