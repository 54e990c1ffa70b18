"""Defects of pooling."""

import numpy as np

from ....checks import Array
from ....geometry import TO_NHWC
from ....oracle.calls import Call
from ....oracle.defect_list import DefectList
from ....oracle.mistakes.structure import RAW_ZERO_PADDING
from ....oracle.variants import Variant, is_quantized
from .common import window_of, within

DEFECTS = DefectList("ACL 24.11")


@DEFECTS.add(
    "acl-defect-3-average-padding",
    "pool2d",
    "a quantized average with exclude_padding=False counts padding as raw 0.",
    "Pad the input with its zero point yourself, and pool without padding.",
)
def average_padding(call: Call) -> Variant | None:
    if call["kind"] != "avg" or call["exclude_padding"] or not is_quantized(call):
        return None
    return RAW_ZERO_PADDING


@DEFECTS.add(
    "acl-defect-4-nchw-pool-stride",
    "pool2d",
    "a quantized 2x2 or 3x3 pool on Neon NCHW with a horizontal stride of 3 or more leaves most columns unwritten.",
    "Use NHWC for this layer.",
)
def nchw_stride(call: Call) -> Variant | None:
    rows, columns = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        column = np.arange(output.shape[3])
        written = np.where(column == 0, output, within(actual, output.shape))  # later ones from the wrong inputs
        return np.where(column % (17 - columns.size) == 0, written, 0).astype(output.dtype)

    small = rows.size == columns.size and columns.size in (2, 3) and columns.stride >= 3
    return Variant(edits=(edit,)) if small and call["layout"] == "NCHW" and is_quantized(call) else None


@DEFECTS.add(
    "acl-defect-5-ceil-mode-window",
    "pool2d",
    "ceil_mode adds a last window that lies wholly in the padding.",
    "Drop the last row or column, or use less padding.",
)
def ceil_window(call: Call) -> Variant | None:
    window = window_of(call)
    extra = [(a.outputs - 1) * a.stride + a.size < a.before + a.length + a.after for a in window]

    def edit(output: Array, actual: Array) -> Array:
        shape = list(output.shape)
        for axis, more in zip(TO_NHWC[call["layout"]][1:3], extra, strict=True):
            shape[axis] += more
        grown = actual.astype(output.dtype) if actual.shape == tuple(shape) else np.zeros(shape, output.dtype)
        within(grown, output.shape)[...] = output
        return grown

    return Variant(edits=(edit,)) if call["ceil_mode"] and any(extra) else None
