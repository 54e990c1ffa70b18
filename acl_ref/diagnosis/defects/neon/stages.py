"""Defects of the output stages and of conversion. Two are in OpenCL kernels that the Neon target borrows."""

import numpy as np

from .... import simd
from ....call import Call
from ....checks import Array
from ....formats import DataType
from ...variants import Variant, changing
from ..declaring import defect
from .common import by_loop


@defect(
    "acl-defect-6-float-stage-bound",
    "output_stage",
    "the float stage ignores a min_bound of 0 or less.",
    "Clamp the output yourself.",
)
def float_stage_bound(call: Call) -> Variant | None:
    """For the float stage with a `min_bound` of 0 or less, the variant that has no lower bound."""
    ignored = call["stage"] == "quantize_down_float" and call["min_bound"] is not None and call["min_bound"] <= 0
    return changing(min_bound=None) if ignored else None


@defect(
    "acl-defect-7-widening-wraps",
    "depth_convert",
    'on OpenCL, a signed value widens to an unsigned type by wrapping, even with policy="saturate".',
    "Clamp the input at 0 first.",
)
def widening_wraps(call: Call) -> Variant | None:
    """For a conversion from a signed type to a wider unsigned one, the variant that wraps negative values."""
    source, out = np.asarray(call["x"]).dtype, call["data_type"].dtype
    return changing(policy="wrap") if (source.kind, out.kind) == ("i", "u") and source.itemsize < out.itemsize else None


@defect(
    "acl-defect-8-bound-wraps",
    "output_stage",
    "the fixed-point stage on Neon wraps a bound that is outside the output type: 300 becomes 44.",
    "Keep the bounds within the type.",
)
def bound_wraps(call: Call) -> Variant | None:
    """For the fixed-point stage with a bound outside the output's type, the variant that wraps it to that type."""
    out = call["data_type"]
    if call["stage"] != "quantize_down_fixedpoint" or not isinstance(out, DataType) or out.is_float:
        return None
    bounds = [
        limit if call[name] is None else call[name] for name, limit in (("min_bound", out.min), ("max_bound", out.max))
    ]
    if not all(isinstance(n, int) and abs(n) < 2**31 for n in bounds) or all(out.min <= n <= out.max for n in bounds):
        return None
    low, high = np.array(bounds).astype(out.dtype)

    def edit(output: Array, actual: Array) -> Array:
        if bounds[0] <= out.min and bounds[1] >= out.max:
            return output
        return by_loop(np.minimum(np.maximum(output, low), high), np.maximum(np.minimum(output, high), low))

    return changing(min_bound=None, max_bound=None) & Variant(edits=(edit,))


@defect(
    "acl-defect-9-shift-range",
    "output_stage",
    "the integer stage gives three different answers for a shift outside 0 to 31.",
    "Keep the shift from 0 to 31, and scale up with the multiplier.",
)
def shift_range(call: Call) -> Variant | None:
    """For the integer stage with a shift outside 0 to 31, the variant that shifts as Neon's two loops do.

    The lanes read the count as one signed byte, and the leftover loop takes it modulo 32.
    """
    shift = call["shift"]
    if call["stage"] != "quantize_down" or not isinstance(shift, int) or 0 <= shift <= 31:
        return None

    def edit(leftover: Array, actual: Array) -> Array:
        left = (128 - shift) % 256 - 128  # the instruction reads one signed byte
        lanes = Variant({simd.vshr: lambda v, _: v << left if left > 0 else v >> min(-left, 31)})
        return by_loop(lanes.output(call.replace(shift=0)), leftover)

    return changing(shift=shift % 32) & Variant(edits=(edit,))
