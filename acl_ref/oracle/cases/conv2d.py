"""Edge cases of convolution."""

from functools import partial

from . import Cases
from .layers import WEIGHTED_PINS, draw_convolution

CASES = Cases(partial(draw_convolution, operator="conv2d"), (*WEIGHTED_PINS, "size"), ranks=range(4, 5))
