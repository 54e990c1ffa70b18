"""Defects of the F16 kernels, which Debian's 24.11 is built without."""

import numpy as np

from ....call import Call
from ....checks import FLOAT16, Array
from ...variants import Variant
from ..declaring import defect
from ..neon.common import window_of, within

_HALF_LANES = 8


def _pools_nhwc_halves(call: Call, kind: str) -> bool:
    """Whether the call is an F16 pool of this kind in NHWC."""
    return (call["kind"], call["layout"], call.plan().output.dtype) == (kind, "NHWC", FLOAT16)


@defect(
    "acl-defect-31-f16-max-padding",
    "pool2d",
    "an F16 2x2 max pool with stride 1 on NHWC counts padding as 0.",
    "Use NCHW for this layer, or pad the input with -inf yourself.",
)
def max_padding(call: Call) -> Variant | None:
    """For an F16 2x2 max pool with stride 1 in NHWC, the variant whose windows count their padding as 0."""
    rows, columns = window = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        row_is_cut, column_is_cut = (
            axis.cells(slice(0, axis.outputs), True) < np.full(axis.outputs, 2) for axis in window
        )
        with_zero = np.maximum(output, 0).clip(*call.plan().result_range)
        return np.where((row_is_cut[:, None] | column_is_cut)[..., None], with_zero, output)

    has_own_kernel = (rows.size, columns.size, rows.stride, columns.stride) == (2, 2, 1, 1)
    return Variant(edits=(edit,)) if has_own_kernel and _pools_nhwc_halves(call, "max") else None


@defect(
    "acl-defect-32-f16-l2-nan",
    "pool2d",
    "an F16 L2 pool on NHWC gives NaN in vector lanes where the mean of the squares is 0 in half precision.",
    "Use NCHW for this layer.",
)
def l2_nan(call: Call) -> Variant | None:
    """For an F16 L2 pool in NHWC, the variant whose lanes give NaN where the mean of the squares is 0.

    The kernel multiplies the mean by its reciprocal root, and 0 times infinity is NaN. Where that has happened, the
    other outputs are allowed the errors of a half-precision sum.
    """
    rows, columns = window_of(call)
    roundings = rows.size * columns.size + 8
    least_root = float(np.sqrt(np.finfo(FLOAT16).smallest_subnormal, dtype=float))  # of a square that is not 0

    def edit(output: Array, actual: Array) -> Array:
        theirs, channels = within(actual, output.shape), output.shape[3]
        in_lanes = np.arange(channels) < channels - channels % _HALF_LANES
        is_nan = in_lanes & (output < 2 * least_root) & (np.isnan(theirs) | (output == 0))
        is_near = np.abs(theirs.astype(float) - output) <= roundings * 2.0**-11 * output + least_root
        return np.where(is_nan, np.nan, np.where(is_near & is_nan.any(), theirs, output)).astype(FLOAT16)

    return Variant(edits=(edit,)) if _pools_nhwc_halves(call, "l2") else None
