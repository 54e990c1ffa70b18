"""Edge cases of the sum over some axes."""

import math

import numpy as np

from ...formats import QTensor
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_input, draw_type
from .mean import shape_and_axis


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one sum."""
    data_type, (shape, axis) = draw_type(draw, "reduce_sum"), shape_and_axis(draw)
    x = draw_input(draw, data_type, shape)
    common: Arguments = {"x": x, "axis": axis, "keepdims": draw.pick("keepdims", (False, True))}
    if not isinstance(x, QTensor) or draw.one_in(8):
        return common
    # Values of one sign grow with their count, and those of both signs with its root.
    count = int(np.prod(np.take(shape, axis)))
    growth = draw.choice((2, 2, 4, count, math.sqrt(count), math.sqrt(count) * draw.scale(-1, 1)))
    return common | {"quant": draw.output_quant(data_type, scale=float(x.quant.scale) * growth)}


CASES = Cases(arguments)
