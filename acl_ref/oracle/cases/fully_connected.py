"""Edge cases of the fully connected layer."""

from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_input, type_pair
from .layers import WEIGHTED_PINS, draw_depth, draw_weights, with_stage


def arguments(draw: Draw) -> Arguments:
    shape = draw.pinned("shape", lambda: (draw.integer(1, 5), draw_depth(draw)))
    x, channels = draw_input(draw, type_pair(draw, "fully_connected")[0], shape), draw.pick("channels", WIDTHS)
    return with_stage(
        draw, "fully_connected", {"x": x, "weights": draw_weights(draw, x, (channels, shape[-1]), 0)}, channels
    )


CASES = Cases(arguments, WEIGHTED_PINS)
