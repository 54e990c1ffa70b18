"""Edge cases of upsampling."""

from ...geometry import TO_NHWC
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_image, draw_padding


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one upsampling."""
    layout = draw.pick("layout", list(TO_NHWC))
    x, _ = draw_image(draw, "upsample2d", layout, (1, 1), (1, 3, 17))
    return {
        "x": x,
        "stride": draw.pair("stride", 1, 3),
        "padding": draw_padding(draw, (3, 3), names=False),
        "layout": layout,
    }


CASES = Cases(arguments, ranks=range(4, 5))
