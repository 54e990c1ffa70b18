"""What Arm Compute Library 24.11 gets wrong on OpenCL."""

from .. import neon
from ..declaring import Defects
from . import arithmetic, elementwise, fft, layers, pool2d, resize2d, tiny_scales

DEFECTS = Defects(
    "ACL 24.11",
    [
        arithmetic.quantize_overflow,
        arithmetic.concatenate_sign,
        neon.stages.float_stage_bound,
        neon.stages.widening_wraps,
        elementwise.quantize_overflow,
        elementwise.shift_range,
        fft.fft_error,
        fft.fft_one_filter,
        fft.fft_batch,
        neon.layers.activation_bound_overflow,
        layers.tiny_multiplier,
        layers.winograd_error,
        layers.depthwise_padding,
        layers.deconv_large_padding,
        pool2d.average_padding,
        pool2d.float_divisor,
        pool2d.wide_max,
        pool2d.image_sized_window,
        pool2d.max_pool_nan,
        pool2d.scale_overflow,
        neon.pool2d.ceil_window,  # after the other pooling defects, since it changes the shape that they compare
        neon.proposals.min_size_of_intersection,
        neon.proposals.overrun,
        resize2d.tiny_scale,
        tiny_scales.tiny_scale_overflow,
    ],
)
