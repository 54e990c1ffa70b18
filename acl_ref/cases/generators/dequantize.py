"""Edge cases of dequantization."""

from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one dequantization."""
    (source, out), shape = type_pair(draw, "dequantize"), draw.rows()
    axis = draw.integer(0, len(shape) - 1)
    return {"t": draw.tensor(draw.source_quant(source, shape[axis], axis), shape), "data_type": out}


CASES = Cases(arguments)
