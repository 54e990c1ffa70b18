"""Defects in the geometry and the activation of the layers with weights."""

import numpy as np

from ....call import Call
from ....checks import INT32, Array
from ....formats import Quant, offset_of, with_data
from ....geometry import as_nhwc
from ....parameters.clamps import ACTIVATIONS, activation_bounds
from ...mistakes.integers import as_on_arm, as_on_x86, by_way_of_int64
from ...variants import Variant, changing, is_quantized
from ..declaring import defect
from . import sums
from .common import WITH_A_SECOND_IMAGE, as_another_call, from_nhwc, undefined_lines, window_of

_DEPTHWISE_VECTOR_BYTES = 8


@defect(
    "acl-defect-13-depthwise-single-row",
    "depthwise_conv2d",
    "on Neon, an input of one image and one row is read as copies of its first pixel: in NCHW if it has one channel, "
    "and in NHWC if some padding is as large as the kernel or, on Armv7, always.",
    WITH_A_SECOND_IMAGE,
)
def single_row(call: Call) -> Variant | None:
    """The variant that reads a one-row image as copies of its first pixel: in NCHW, or with very large padding."""
    # With less padding, NHWC runs on an assembly kernel, which does not have this defect.
    has_large_padding = any(max(axis.before, axis.after) >= axis.span(1) for axis in window_of(call))
    return first_pixel_copied(call) if call["layout"] == "NCHW" or has_large_padding else None


def first_pixel_copied(call: Call) -> Variant | None:
    """A variant that reads a one-row image as copies of its first pixel, or None for another input.

    This follows depthwiseconv2d/generic/neon/impl.cpp, which limits each read to an offset that is then 0.
    """
    x = as_nhwc(np.asarray(call["x"]), call["layout"])
    images, height, _, depth = x.shape
    if not ((call["layout"] == "NHWC" or depth == 1) and images == height == 1 and x.size):
        return None
    channel = np.arange(depth)
    if call.plan().output.shape[call["layout"].index("C")] == depth:  # each vector is then read as the first one, too
        lanes = _DEPTHWISE_VECTOR_BYTES // call.plan().output.dtype.itemsize
        channel = np.where(channel < depth - depth % lanes, channel % lanes, 0)
    copies = np.broadcast_to(x[:, :, :1, channel], x.shape)
    return as_another_call(call, x=with_data(call["x"], from_nhwc(copies, call["layout"])))


@defect(
    "acl-defect-20-deconv-large-padding",
    "deconv2d",
    "on Neon, a deconvolution with padding as large as its kernel sees none of its input, or crashes.",
    "Deconvolve without padding, and cut the output yourself.",
)
def deconv_large_padding(call: Call) -> list[Variant]:
    """For stride 1 and padding as large as the kernel, the variants that see only real zeros as their input.

    ACL runs a convolution inside, which would need padding below 0 and gets about 2**31 instead. Further variants add
    the overflows of its sums, and outputs that are never written.
    """
    window = window_of(call)
    if any(axis.stride > 1 for axis in window) or all(max(axis.before, axis.after) < axis.size for axis in window):
        return []
    blank = with_data(call["x"], np.full_like(np.asarray(call["x"]), offset_of(call["x"])))
    variants = [as_another_call(call, x=blank)]
    for overflow in (sums.row_sum_overflow, sums.pair_overflow):  # these can happen on padding alone
        variants += overflow.variants(call.replace(x=blank))
    # Where the padding at the far end is the large one, the first windows start just below 2**31, and end past it.
    rows, columns = (np.arange(a.outputs) < (a.size - 1 - a.before if a.after >= a.size else 0) for a in window)
    first_unwritten = undefined_lines(call, rows, columns)
    return variants + [variant & first_unwritten for variant in variants if first_unwritten]


def _overflowed_bounds(activation: str, quant: Quant) -> set[tuple[int, ...]]:
    """The wrong (low, high) bounds that the library can derive from an activation at a tiny scale.

    It has three ways to convert a bound to int32, and none leaves room for the zero point.
    """
    steps = np.array(ACTIVATIONS[activation], np.float32) / quant.scale
    right = np.array(activation_bounds(activation, quant), INT32)
    found = set()
    for convert in (by_way_of_int64, as_on_arm, as_on_x86):
        wrapped = (convert(steps) + np.int32(quant.offset)).clip(quant.data_type.min, quant.data_type.max)
        found.add(tuple(np.where(np.abs(steps) < 2.0**30, right, wrapped).tolist()))
    return found - {tuple(right.tolist())}


@defect(
    "acl-defect-21-activation-bound-overflow",
    "conv2d depthwise_conv2d fully_connected",
    "a fused activation's bound wraps around if, in steps of the output scale, it leaves int32.",
    'At such a scale the bound clamps nothing: use "relu" for "relu6", and no activation for "relu_n1_to_1".',
)
def activation_bound_overflow(call: Call) -> list[Variant]:
    """For a fused relu6 or relu_n1_to_1 at a tiny output scale, a variant for each way that its bounds can wrap."""
    if not is_quantized(call) or call["activation"] not in ("relu6", "relu_n1_to_1"):
        return []

    def clamped(low: int, high: int, low_first: bool) -> Variant:
        def edit(output: Array, actual: Array) -> Array:
            output = output.clip(low, None).clip(None, high) if low_first else output.clip(None, high).clip(low, None)
            return output.clip(*call.replace(activation=None).plan().result_range)

        return changing(activation=None, min_bound=None, max_bound=None) & Variant(edits=(edit,))

    # Where the bounds have crossed, the order of the two clamps matters, and it differs between kernels.
    bounds = sorted(_overflowed_bounds(call["activation"], call["quant"] or call["x"].quant))
    return [clamped(low, high, low_first) for low, high in bounds for low_first in {True, low <= high}]
