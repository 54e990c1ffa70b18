"""How far a correct back end may be from the reference."""

import numpy as np

from ..checks import Array
from ..dispatch import LAYERS
from .calls import Call
from .terms import filters_of
from .variants import is_quantized

# Float sums depend on their order. F16's allows for a back end that also accumulates in half precision.
_F32_SHARE, _F16_SHARE = 2.0**-15, 2.0**-9


def _largest(values: Array) -> float:
    return float(np.abs(values, dtype=np.float64).max(initial=0, where=np.isfinite(values)))


def stated_tolerance(call: Call) -> float:
    """0, except for float sums: a share of the largest output that values as large as the input's could give.

    A bound for each output alone would not do, since Winograd convolution spreads errors to neighbours.
    """
    if is_quantized(call) or not (call.operator in (*LAYERS, "softmax") or call["kind"] in ("avg", "l2")):
        return 0
    bound = 1.0 if call.operator == "softmax" else _largest(call["x"])
    if call.operator in LAYERS:
        filters = call["weights"] if call.operator == "fully_connected" else filters_of(call)
        bound *= _largest(np.abs(filters).sum(tuple(range(1, filters.ndim)), np.float64))
        bound += 0 if call["bias"] is None else _largest(call["bias"])
    return bound * (_F16_SHARE if call["x"].itemsize == 2 else _F32_SHARE)


@np.errstate(all="ignore")
def differing(actual: Array, expected: Array, tolerance: float) -> Array:
    """Where two arrays of one shape differ by more than `tolerance`. NaN equals NaN."""
    mask = np.asarray(actual != expected)
    if expected.dtype.kind == "f" and mask.any() and np.isnan(expected.max()):
        mask &= ~(np.isnan(actual) & np.isnan(expected))
    if tolerance:
        mask &= ~(np.abs(actual.astype(np.float64) - expected) <= tolerance)
    return mask
