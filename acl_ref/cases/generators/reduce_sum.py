"""Edge cases of the sum over some axes."""

import math

import numpy as np

from ...formats import QTensor
from ..draw import Draw
from . import Arguments, Cases
from .mean import draw_reduction


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one sum."""
    common = draw_reduction(draw, "reduce_sum")
    x = common["x"]
    if not isinstance(x, QTensor) or draw.one_in(8):
        return common
    # Values of one sign grow with their count, and those of both signs with its root.
    count = int(np.prod(np.take(x.shape, common["axis"])))
    growth = draw.choice((2, 2, 4, count, math.sqrt(count), math.sqrt(count) * draw.scale(-1, 1)))
    return common | {"quant": draw.output_quant(x.quant.data_type, scale=float(x.quant.scale) * growth)}


CASES = Cases(arguments)
