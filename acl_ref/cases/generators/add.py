"""Edge cases of addition."""

import numpy as np

from ...formats import BYTE_TYPES, DataType, QTensor, Quant
from ...geometry import Shape
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_bounds, related_quant, type_pair
from .pairs import PINS, float_arguments, near_zero, summand_quants


def _aimed_at_ties(draw: Draw, a: QTensor, b: QTensor, out: Quant) -> QTensor:
    """`a`, with some values replaced by those that put a + b nearest to a tie, or just below one.

    Unlike `pairs.aimed_at_ties`, this tries every byte, and can aim at the ties of Neon's fixed-point kernel.
    """
    data_type, aimed = out.data_type, a.data.copy().reshape(-1)
    places = np.arange(0, min(aimed.size, 200), 2)
    scales = np.array([a.quant.scale, b.quant.scale], float) / out.scale
    offset = out.offset - scales[0] * a.quant.offset - scales[1] * b.quant.offset
    if draw.one_in(2):  # Neon's fixed-point kernel holds these numbers with 11 fractional bits
        scales, offset = np.rint(scales * 2048) / 2048, np.rint(offset * 2048) / 2048
    every = np.arange(data_type.min, data_type.max + 1)
    sums = every * scales[0] + np.broadcast_to(b.data, a.shape).flat[places][:, None] * scales[1] + offset
    distance = np.abs(sums % 1 - 0.4995) + ((sums < data_type.min) | (sums > data_type.max))
    aimed[places] = every[(distance + draw.noise().uniform(0, 0.001, sums.shape)).argmin(1)]
    aimed[-1] = aimed[0]
    return QTensor(aimed.reshape(a.shape), a.quant)


def _shapes(draw: Draw) -> tuple[Shape, Shape]:
    """Equal shapes, or one input that is a single row, column or value."""
    shape = draw.rows()
    narrower = draw.choice([shape, shape, shape, shape[-1:], (*shape[:-1], 1), (1,)])
    first, second = (narrower, shape) if draw.one_in(2) and "shape" not in draw.pins else (shape, narrower)
    return first, draw.pins.get("other_shape", second)


def _quantized(draw: Draw, data_type: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    """Draw two quantized inputs and the output's quantization, mostly with sums that lie near ties."""
    a, b = summand_quants(draw, data_type)
    if draw.one_in(4) and "quant" not in draw.pins:
        # A much finer output takes Neon's float kernel. Only inputs near their zero points then stay in range.
        quant = draw.output_quant(data_type, scale=float(a.scale) / draw.choice((15, 15.5, 15.5, 16.5, 16.5, 17.3)))
        return {"a": near_zero(draw, a, shapes[0], 5), "b": near_zero(draw, b, shapes[1], 5), "quant": quant}
    left, right, quant = draw.tensor(a, shapes[0]), draw.tensor(b, shapes[1]), related_quant(draw, data_type, a) or a
    if data_type in BYTE_TYPES and np.broadcast_shapes(*shapes) == left.shape and not draw.one_in(4):
        left = _aimed_at_ties(draw, left, right, quant)
    return {"a": left, "b": right, "quant": quant}


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one addition."""
    data_type, shapes = type_pair(draw, "add")[0], _shapes(draw)
    if data_type.is_float:
        return float_arguments(draw, data_type, shapes)
    return _quantized(draw, data_type, shapes) | draw_bounds(draw, data_type)


CASES = Cases(arguments, PINS)
