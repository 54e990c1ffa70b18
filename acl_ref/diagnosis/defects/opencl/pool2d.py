"""Defects of pooling."""

import numpy as np

from .... import scalar
from ....call import Call
from ....checks import Array
from ....engine import pooling
from ....engine.blocks import Block
from ....geometry import Window
from ....hooks import implementation
from ...mistakes.integers import as_on_x86
from ...mistakes.structure import RAW_ZERO_PADDING
from ...variants import Variant, is_quantized
from ..declaring import another_model_of, defect
from ..neon import pool2d
from ..neon.common import window_of, within


def _opencl_divisor(call: Call) -> Variant:
    """A variant that counts an average's positions as OpenCL does, which is wrong at the bottom and right edges."""

    def cells(window: Window, block: Block, exclude_padding: bool) -> int | Array:
        after = [axis.before if call["layout"] == "NCHW" else axis.size for axis in window]
        rows, columns = (axis._replace(after=more) for axis, more in zip(window, after, strict=True))
        return implementation(pooling.window_cells)((rows, columns), block, exclude_padding)

    return Variant({pooling.window_cells: cells})


@another_model_of(pool2d.average_padding, "pool2d")
def average_padding(call: Call) -> Variant | None:
    """Padding counted as raw 0, together with OpenCL's miscount of the positions at an edge."""
    return RAW_ZERO_PADDING & _opencl_divisor(call) if pool2d.average_padding.variants(call) else None


@defect(
    "acl-defect-14-opencl-pool-divisor",
    "pool2d",
    "with exclude_padding=False, OpenCL's float pooling miscounts a window at the bottom or right edge.",
    "Pad the input with zeros yourself, and pool with exclude_padding=True.",
)
def float_divisor(call: Call) -> Variant | None:
    """For a float average or L2 pool that counts padding, the variant with OpenCL's count at the bottom and right."""
    applies = not (call["kind"] == "max" or call["exclude_padding"] or is_quantized(call))
    return _opencl_divisor(call) if applies else None


@defect(
    "acl-defect-15-opencl-wide-max",
    "pool2d",
    "on OpenCL NCHW, a max window of 8 or more columns that starts in the left padding reads past its right edge.",
    "Use NHWC for this layer.",
)
def wide_max(call: Call) -> Variant | None:
    """For an NCHW max pool of 8 columns or more, the variant whose left-padded windows may give too large a value."""
    columns = window_of(call)[1]

    def edit(output: Array, actual: Array) -> Array:
        starts_in_padding = np.arange(output.shape[3]) * columns.stride < columns.before
        return np.where(starts_in_padding, np.maximum(output, within(actual, output.shape)), output)

    applies = (call["layout"], call["kind"]) == ("NCHW", "max")
    return Variant(edits=(edit,)) if applies and columns.size >= 8 and columns.before else None


@defect(
    "acl-defect-17-opencl-image-sized-window",
    "pool2d",
    "on OpenCL NHWC, a float window as large as the image ignores bottom and right padding, and reads past the input.",
    "Pad the input yourself, or use NCHW for this layer.",
)
def image_sized_window(call: Call) -> Variant | None:
    """For a float NHWC window as large as the image, the variant that allows any value after the first pixel."""
    window = window_of(call)

    def edit(output: Array, actual: Array) -> Array:
        undefined = within(actual, output.shape).astype(output.dtype)
        undefined[:, 0, 0] = output[:, 0, 0]
        return undefined

    image_sized = all(axis.size == axis.length and axis.before == 0 for axis in window)
    general_kernel = not (is_quantized(call) or window[0].size == 2 == window[1].size)
    return Variant(edits=(edit,)) if image_sized and general_kernel and call["layout"] == "NHWC" else None


@another_model_of(pool2d.max_pool_nan, "pool2d")
def max_pool_nan(call: Call) -> list[Variant]:
    """A max pool that passes over NaN, with either result for a window of nothing but NaN."""

    def nothing_but_nan(output: Array, actual: Array) -> Array:
        """The kernel for 2x2 in NHWC starts from an input, and the others from minus infinity."""
        return np.where(np.isneginf(output) & np.isnan(within(actual, output.shape)), np.nan, output)

    ignored = pool2d.nan_ignored(call)
    return [ignored, ignored & Variant(edits=(nothing_but_nan,))] if ignored else []


@another_model_of(pool2d.scale_overflow, "pool2d")
def scale_overflow(call: Call) -> Variant | None:
    """The overflow of a result at a huge scale ratio, as PoCL on x86-64 converts it."""

    def round_even(s: Array) -> Array:
        return np.where(np.abs(s) < 2.0**30, implementation(scalar.round_even)(s), as_on_x86(s))

    return Variant({scalar.round_even: round_even}) if pool2d.has_huge_scale_ratio(call) else None
