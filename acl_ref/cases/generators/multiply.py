"""Edge cases of multiplication."""

import math

import numpy as np

from ...formats import DataType
from ...geometry import Shape
from ...targets.litert.multiply import UNIT_SCALE_OF_BYTES, UNIT_SCALE_OF_INT16
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_bounds, mostly_quantized_pair
from .pairs import PINS, aimed_at_ties, draw_shapes, float_arguments, near_zero


def _products_in_a_step(draw: Draw, data_type: DataType) -> float:
    """How many units of the integer product make one output step. Near 8, Neon changes to its float kernel."""
    if data_type is DataType.QSYMM16:
        return draw.choice((2, 1024, 2**15, 2**15, 2**16)) if draw.one_in(2) else draw.scale(10, 15)
    return draw.choice((2, 4, 6, 7.9, 8, 8, 8.2, 10, 64, 128, 255, 256, 0.5)) if draw.one_in(2) else draw.scale(1, 8)


def _narrowing(draw: Draw, out: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    """Draw a multiplication from int16 to 8 bits, as at the end of an LSTM. Its inputs lie between -1 and 1."""
    first = draw.source_quant(DataType.QSYMM16, scale=UNIT_SCALE_OF_INT16)
    second = draw.other_quant(DataType.QSYMM16, scale=UNIT_SCALE_OF_INT16)
    quant = draw.output_quant(out, scale=UNIT_SCALE_OF_BYTES * (1 if draw.one_in(2) else draw.scale(-2, 0)))
    a, b = draw.tensor(first, shapes[0]), draw.tensor(second, shapes[1])
    return {"a": aimed_at_ties(draw, np.multiply, a, b, quant), "b": b, "quant": quant} | draw_bounds(draw, out)


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one multiplication."""
    data_type, out = mostly_quantized_pair(draw, "multiply")
    shapes = draw_shapes(draw)
    if out is not data_type:
        return _narrowing(draw, out, shapes)
    if data_type.is_float:
        return float_arguments(draw, data_type, shapes)
    first, second = draw.source_quant(data_type), draw.other_quant(data_type)
    product_scale = float(first.scale) * float(second.scale)
    quant = draw.output_quant(data_type, scale=product_scale * _products_in_a_step(draw, data_type))
    if draw.one_in(4):
        a, b = draw.tensor(first, shapes[0]), draw.tensor(second, shapes[1])
    else:  # most products stay in range
        steps = math.ceil(math.sqrt(float((quant or first).scale) / product_scale * (data_type.max - data_type.min)))
        a, b = near_zero(draw, first, shapes[0], steps), near_zero(draw, second, shapes[1], steps)
    a = aimed_at_ties(draw, np.multiply, a, b, quant or first)
    return {"a": a, "b": b, "quant": quant} | draw_bounds(draw, data_type)


CASES = Cases(arguments, PINS)
