"""Edge cases of the fully connected layer."""

from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_input, draw_type
from .layers import WEIGHTED_PINS, draw_columns, draw_matrix_shape, draw_weights, with_stage


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one fully connected layer."""
    shape = draw.pinned("shape", lambda: draw_matrix_shape(draw))
    depth = shape[-1]
    is_deep = depth > WIDTHS[-1]
    x = draw_input(draw, draw_type(draw, "fully_connected"), shape, lifelike=is_deep)
    weights = draw_weights(draw, x, (draw_columns(draw, depth), depth), 0, lifelike=is_deep)
    return with_stage(draw, "fully_connected", {"x": x, "weights": weights})


CASES = Cases(arguments, WEIGHTED_PINS)
