"""What Arm Compute Library 53.2 gets wrong on Neon."""

from .. import neon
from ..declaring import Defects
from . import halves, pool2d
from .half_sums import with_half_sums

# In an F16 call, these occur together with the rounding errors of half-precision sums.
_AMONG_HALF_PRECISION_SUMS = [
    neon.elementwise.quantize_overflow,
    neon.elementwise.qsymm8_lanes,
    neon.pool2d.average_padding,
    neon.pool2d.nchw_stride,
    neon.pool2d.ceil_window,
    neon.stages.bound_wraps,
    neon.stages.shift_range,
    neon.elementwise.softmax_distance,
    neon.elementwise.broadcast_scale,
    neon.sums.mixed_signs,
    neon.layers.single_row,
    neon.sums.row_sum_overflow,
    neon.sums.pair_overflow,
    neon.layers.activation_bound_overflow,
    neon.winograd.winograd_error,
    neon.winograd.winograd_far_padding,
    neon.pool2d.max_pool_nan,
    neon.pool2d.scale_overflow,
    pool2d.single_row,
]

DEFECTS = Defects(
    "ACL 53.2",
    [
        neon.arithmetic.quantize_overflow,
        neon.arithmetic.leftover_overflow,
        neon.arithmetic.broadcast_scale,
        neon.arithmetic.mean_saturates,
        neon.arithmetic.concatenate_batch_lanes,
        neon.arithmetic.multiply_wraps,
        halves.max_padding,
        halves.l2_nan,
        *map(with_half_sums, _AMONG_HALF_PRECISION_SUMS),
        neon.proposals.min_size_of_intersection,
        neon.proposals.overrun,
        neon.resize2d.nearest_ignores_quant,
        neon.tiny_scales.tiny_scale_overflow,
    ],
)
