"""What Arm Compute Library 24.11 gets wrong on Neon."""

from ..declaring import Defects
from . import arithmetic, elementwise, layers, pool2d, proposals, resize2d, stages, sums, tiny_scales, winograd

DEFECTS = Defects(
    "ACL 24.11",
    [
        arithmetic.quantize_overflow,
        arithmetic.leftover_overflow,
        arithmetic.broadcast_scale,
        arithmetic.mean_saturates,
        arithmetic.concatenate_batch_lanes,
        arithmetic.multiply_wraps,
        elementwise.quantize_overflow,
        elementwise.qsymm8_lanes,
        elementwise.softmax_distance,
        elementwise.broadcast_scale,
        layers.single_row,
        layers.deconv_large_padding,
        layers.activation_bound_overflow,
        pool2d.average_padding,
        pool2d.nchw_stride,
        pool2d.single_row,
        pool2d.max_pool_nan,
        pool2d.scale_overflow,
        pool2d.ceil_window,
        proposals.min_size_of_intersection,
        proposals.overrun,
        resize2d.nearest_ignores_quant,
        stages.float_stage_bound,
        stages.widening_wraps,
        stages.bound_wraps,
        stages.shift_range,
        sums.mixed_signs,
        sums.row_sum_overflow,
        sums.pair_overflow,
        tiny_scales.tiny_scale_overflow,
        winograd.winograd_error,
        winograd.winograd_far_padding,
    ],
)
