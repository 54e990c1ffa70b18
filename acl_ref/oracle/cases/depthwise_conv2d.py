"""Edge cases of depthwise convolution."""

from functools import partial

from . import Cases
from .layers import WEIGHTED_PINS, draw_convolution

CASES = Cases(partial(draw_convolution, operator="depthwise_conv2d"), (*WEIGHTED_PINS, "size"), ranks=range(4, 5))
