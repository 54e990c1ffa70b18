"""How far a correct back end may be from the reference."""

import numpy as np

from ..checks import Array
from .calls import Call
from .variants import is_quantized

# Float sums depend on their order. F16's allows for a back end that also accumulates in half precision.
RELATIVE_TOLERANCE = {np.dtype(np.float32): 1e-5, np.dtype(np.float16): 1e-2}
_SUMMING = ("conv2d", "depthwise_conv2d", "deconv2d", "fully_connected", "softmax")


def stated_tolerance(call: Call) -> float:
    """0, except for float sums: a share of the largest output that the call gives when no terms cancel."""
    if is_quantized(call) or not (call.operator in _SUMMING or call["kind"] in ("avg", "l2")):
        return 0
    if call.operator != "softmax":
        unclamped = {"activation": None} if call["activation"] else {}
        call = call.replace(**{name: np.abs(tensor) for name, tensor in call.tensors.items()}, **unclamped)
    magnitudes = call.output()
    return RELATIVE_TOLERANCE[magnitudes.dtype] * float(magnitudes.max(initial=0, where=np.isfinite(magnitudes)))


@np.errstate(all="ignore")
def differing(actual: Array, expected: Array, tolerance: float) -> Array:
    """Where two arrays of one shape differ by more than `tolerance`. NaN equals NaN."""
    mask = np.asarray(actual != expected)
    if expected.dtype.kind == "f" and mask.any() and np.isnan(expected.max()):
        mask &= ~(np.isnan(actual) & np.isnan(expected))
    if tolerance:
        mask &= ~(np.abs(actual.astype(np.float64) - expected) <= tolerance)
    return mask
