"""What Arm Compute Library 24.11 gets wrong on Armv7."""

from .. import neon
from ..declaring import Defects, another_model_of
from . import arithmetic, deconv2d, elementwise, subnormals, tiny_scales

DEFECTS = Defects(
    "ACL 24.11",
    [
        neon.arithmetic.mean_saturates,
        neon.arithmetic.concatenate_batch_lanes,
        neon.arithmetic.multiply_wraps,
        arithmetic.quantize_overflow,
        arithmetic.broadcast_scale,
        deconv2d.large_padding,
        elementwise.quantize_overflow,
        elementwise.broadcast_scale,
        neon.elementwise.qsymm8_lanes,
        neon.pool2d.average_padding,
        neon.pool2d.nchw_stride,
        neon.pool2d.ceil_window,
        neon.stages.bound_wraps,
        neon.stages.shift_range,
        neon.elementwise.softmax_distance,
        neon.layers.activation_bound_overflow,
        neon.winograd.winograd_error,
        neon.winograd.winograd_far_padding,
        neon.pool2d.max_pool_nan,
        neon.pool2d.scale_overflow,
        neon.proposals.min_size_of_intersection,
        neon.proposals.overrun,
        neon.resize2d.nearest_ignores_quant,
        # AArch64 mostly escapes the next two through its assembly kernels. Armv7 has none of those.
        another_model_of(neon.layers.single_row, "depthwise_conv2d")(neon.layers.first_pixel_copied),
        another_model_of(neon.pool2d.single_row, "pool2d")(neon.pool2d.read_before_the_row),
        subnormals.subnormals,
        tiny_scales.tiny_scale_overflow,
    ],
)
