"""What the TFLite runtimes get wrong, modelled so that a diagnosis recognises their output."""

from ..declaring import Defects
from . import activation, arithmetic, micro, overflows, resize2d

DEFECTS = Defects(
    "LiteRT",
    [
        activation.activation_overflow,
        arithmetic.mean_overflow,
        arithmetic.shift_range,
        overflows.conversion_overflow,
        overflows.fused_bound_overflow,
        overflows.average_overflow,
        overflows.softmax_sum,
        overflows.softmax_distance,
        resize2d.resize_overrun,
    ],
)
RELEASE_2_3_DEFECTS = Defects("LiteRT 2.3", [*DEFECTS.causes, arithmetic.sum_sign])
MICRO_DEFECTS = Defects(
    "TFLite Micro",
    [*DEFECTS.causes, micro.sigmoid_radius, micro.transpose_conv_bias],
)
