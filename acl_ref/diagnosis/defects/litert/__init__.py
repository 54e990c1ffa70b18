"""What both TFLite runtimes get wrong, modelled so that a diagnosis recognises their output."""

from ..declaring import Defects
from . import activation, arithmetic, overflows, resize2d

DEFECTS = Defects(
    "LiteRT and TFLite Micro",
    [
        activation.activation_overflow,
        activation.sigmoid_radius,
        arithmetic.conversion_overflow,
        arithmetic.mean_overflow,
        overflows.conversion_overflow,
        overflows.fused_bound_overflow,
        overflows.average_overflow,
        overflows.softmax_sum,
        overflows.softmax_distance,
        resize2d.resize_overrun,
    ],
)
