"""Defects of pooling."""

import numpy as np

from ....call import Call
from ....checks import Array
from ....formats import Quant
from ....geometry import TO_NHWC
from ....targets.neon.pool2d import folded
from ...mistakes.integers import as_on_arm, by_way_of_int64, overflowing_quantize
from ...mistakes.structure import RAW_ZERO_PADDING
from ...variants import Variant, changing, is_quantized
from ..declaring import defect
from .common import WITH_A_SECOND_IMAGE, window_of, within


@defect(
    "acl-defect-3-average-padding",
    "pool2d",
    "a quantized average with exclude_padding=False counts padding as raw 0.",
    "Pad the input with its zero point yourself, and pool without padding.",
)
def average_padding(call: Call) -> Variant | None:
    """For a quantized average that counts its padding, the variant that pads with raw 0 and not the zero point."""
    if call["kind"] != "avg" or call["exclude_padding"] or not is_quantized(call):
        return None
    return RAW_ZERO_PADDING


@defect(
    "acl-defect-4-nchw-pool-stride",
    "pool2d",
    "a quantized 2x2 or 3x3 pool on Neon NCHW with a horizontal stride of 3 or more leaves most columns unwritten.",
    "Use NHWC for this layer.",
)
def nchw_stride(call: Call) -> Variant | None:
    """For a quantized 2x2 or 3x3 NCHW pool with a horizontal stride of 3 or more, a variant with unwritten columns.

    Only the first column of each vector is written. The variant takes the others to be 0, clamped to the bounds.
    """
    rows, columns = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        column = np.arange(output.shape[3])
        written = np.where(column == 0, output, within(actual, output.shape))  # later columns read the wrong inputs
        unwritten = np.clip(0, *call.plan().result_range)
        outputs_per_vector = 17 - columns.size  # the windows that fit 16 inputs at stride 1
        return np.where(column % outputs_per_vector == 0, written, unwritten).astype(output.dtype)

    small = rows.size == columns.size and columns.size in (2, 3) and columns.stride >= 3
    return Variant(edits=(edit,)) if small and call["layout"] == "NCHW" and is_quantized(call) else None


def _has_assembly_kernel(call: Call) -> bool:
    """Whether the library pools this call with one of its assembly kernels, which lack the single-row defect."""
    is_padded = any(axis.before or axis.after for axis in window_of(call))
    pads_uint8 = call["x"].dtype == np.uint8 and is_padded and not call["exclude_padding"]
    return call["layout"] == "NHWC" and not (call["kind"] == "l2" or call.plan().parameters.requantizes or pads_uint8)


@defect(
    "acl-defect-24-pool-single-row",
    "pool2d",
    "on Neon, pooling an input of shape (1, 1, 1, n) reads before it for every output row but the first, or in NHWC "
    "for every column but the first.",
    WITH_A_SECOND_IMAGE,
)
def single_row(call: Call) -> Variant | None:
    """The variant of `read_before_the_row`, unless ACL pools this call with an assembly kernel, which is right."""
    return None if _has_assembly_kernel(call) else read_before_the_row(call)


def read_before_the_row(call: Call) -> Variant | None:
    """A variant that allows any value after the first output of a (1, 1, 1, n) input, or None for another."""

    def edit(output: Array, actual: Array) -> Array:
        return np.concatenate([output[:, :, :1], within(actual, output.shape)[:, :, 1:]], 2)

    applies = call["x"].shape[:3] == (1, 1, 1) and call.plan().output.shape[2] > 1
    return Variant(edits=(edit,)) if applies else None


def nan_ignored(call: Call) -> Variant | None:
    """A variant of a float max pool that passes over NaN, or None if the input has none."""
    if is_quantized(call) or call["kind"] != "max" or not np.isnan(call["x"]).any():
        return None
    return changing(x=np.where(np.isnan(call["x"]), -np.inf, call["x"]))


@defect(
    "acl-defect-25-max-pool-nan",
    "pool2d",
    "float max pooling passes over NaN: on OpenCL, and on Neon NCHW unless the window is 2x2, 3x3 or 7x7.",
    "Also max-pool a tensor that is 1 at each NaN and 0 elsewhere, and put NaN wherever that gives 1.",
)
def max_pool_nan(call: Call) -> Variant | None:
    """For a float NCHW max pool whose window is not 2x2, 3x3 or 7x7, the variant that passes over NaN."""
    has_own_kernel = call.plan().parameters.size in ((2, 2), (3, 3), (7, 7))
    return nan_ignored(call) if call["layout"] == "NCHW" and not has_own_kernel else None


def has_huge_scale_ratio(call: Call) -> bool:
    """Whether 256 steps of the input are beyond int32 in steps of the output."""
    quants = call.plan().parameters.quants
    return quants is not None and float(quants[0].scale) / float(quants[1].scale) >= 2**23


@defect(
    "acl-defect-43-pool-scale-overflow",
    "pool2d",
    "a pool's results, and its folded zero point, wrap around from an input scale of 2**23 times the output's.",
    "Use an output scale of 2**-16 times the input's. That gives the same output, since all but real 0 saturates.",
)
def scale_overflow(call: Call) -> Variant | None:
    """If the input's scale is at least 2**23 times the output's, the variant whose requantization wraps in int32."""

    def folded_in_int32(source: Quant, out: Quant) -> tuple[np.float32, int]:
        scale = out.scale / source.scale
        offset = np.int32(out.offset) - as_on_arm(np.array([source.offset], np.float32) / scale)
        return scale, int(offset[0])

    wrapping = overflowing_quantize(as_on_arm, by_way_of_int64) & Variant({folded: folded_in_int32})
    return wrapping if has_huge_scale_ratio(call) else None


@defect(
    "acl-defect-5-ceil-mode-window",
    "pool2d",
    "ceil_mode adds a last window that lies wholly in the padding.",
    "Drop the last row or column, or use less padding.",
)
def ceil_window(call: Call) -> Variant | None:
    """If `ceil_mode` would add a window wholly in the padding, the variant with that extra row or column.

    The extra outputs may hold any value.
    """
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
