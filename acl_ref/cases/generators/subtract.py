"""Edge cases of subtraction."""

import numpy as np

from ..draw import Draw
from . import Arguments, Cases
from .common import draw_bounds, draw_type, related_quant
from .pairs import PINS, aimed_at_ties, draw_shapes, float_arguments, near_zero, summand_quants


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one subtraction."""
    data_type, shapes = draw_type(draw, "subtract"), draw_shapes(draw)
    if data_type.is_float:
        return float_arguments(draw, data_type, shapes)
    first, second = summand_quants(draw, data_type)
    if draw.one_in(4) and "quant" not in draw.pins:
        # A much finer output takes Neon's float kernel. Only inputs near their zero points then stay in range.
        quant = draw.output_quant(data_type, scale=float(first.scale) / draw.choice((15, 15.5, 15.5, 16.5, 17.3)))
        steps = (data_type.max - data_type.min) // 50
        a, b = near_zero(draw, first, shapes[0], steps), near_zero(draw, second, shapes[1], steps)
    else:
        quant = related_quant(draw, data_type, first)
        a, b = draw.tensor(first, shapes[0]), draw.tensor(second, shapes[1])
    a = aimed_at_ties(draw, np.subtract, a, b, quant or first)
    return {"a": a, "b": b, "quant": quant} | draw_bounds(draw, data_type)


CASES = Cases(arguments, PINS)
