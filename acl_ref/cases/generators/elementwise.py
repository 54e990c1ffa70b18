"""Edge cases of prelu, division and the squared difference."""

import math

import numpy as np

from ...checks import Array
from ...formats import DataType, QTensor
from ...geometry import Shape
from ...parameters.pairwise import PAIR_FUNCTIONS
from ..draw import Draw
from . import Arguments, Cases
from .common import draw_bounds, related_quant
from .modes import mode_and_type
from .pairs import PINS, aimed_at_ties, draw_shapes, near_zero


def _prelu(draw: Draw, data_type: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    """Draw the operands of a quantized prelu, and its output's quantization. The slopes are 8-bit."""
    source = draw.source_quant(data_type)
    slope_type = DataType.QASYMM8_SIGNED if data_type is DataType.QSYMM16 else data_type
    slopes = draw.tensor(draw.other_quant(slope_type, scale=draw.scale(-9, -6)), shapes[1])
    quant = related_quant(draw, data_type, source)
    a = draw.tensor(source, shapes[0])
    a = aimed_at_ties(draw, lambda x, slope: np.where(x < 0, x * slope, x), a, slopes, quant or source)
    return {"a": a, "b": slopes, "quant": quant}


def _without_zeros(divisors: QTensor) -> QTensor:
    """Replace real 0, which no runtime divides by, and stored 0, which LiteRT refuses too."""
    offset = divisors.quant.offset
    substitute = 2 if offset == 1 else 1
    return QTensor(np.where(np.isin(divisors.data, (0, offset)), substitute, divisors.data), divisors.quant)


def _divide(draw: Draw, data_type: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    """Draw the operands of a quantized division, and an output scale that keeps most quotients in range."""
    first, second = draw.source_quant(data_type), draw.other_quant(data_type)
    steps_for_equal_integers = draw.choice((1, 3, 8, 16, 50)) if draw.one_in(2) else draw.scale(0, 6)
    if data_type is DataType.QSYMM16:
        steps_for_equal_integers *= draw.choice((1, 256, 256, 4096))
    quant = draw.output_quant(data_type, scale=float(first.scale) / float(second.scale) / steps_for_equal_integers)
    b = _without_zeros(near_zero(draw, second, shapes[1], 12) if draw.one_in(3) else draw.tensor(second, shapes[1]))
    a = aimed_at_ties(draw, np.divide, draw.tensor(first, shapes[0]), b, quant or first)
    return {"a": a, "b": b, "quant": quant}


def _square_of_difference(a: Array, b: Array) -> Array:
    """(a - b) ** 2, of real values."""
    return np.asarray((a - b) ** 2)


def _squared_difference(draw: Draw, data_type: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    """Draw the operands of a quantized squared difference, and an output scale that makes ties."""
    first = draw.source_quant(data_type)
    second = draw.other_quant(data_type, scale=float(first.scale) * (1 if draw.one_in(2) else draw.scale(-2, 0)))
    span = data_type.max - data_type.min
    squares_in_a_step = draw.choice((2, 8, 32, span + 1)) if draw.one_in(2) else draw.scale(1, span.bit_length())
    quant = draw.output_quant(data_type, scale=float(first.scale) ** 2 * squares_in_a_step)
    reach = span if draw.one_in(4) else math.ceil(math.sqrt(squares_in_a_step * span) / 2)  # most stay in range
    a, b = near_zero(draw, first, shapes[0], reach), near_zero(draw, second, shapes[1], reach)
    return {"a": aimed_at_ties(draw, _square_of_difference, a, b, quant or first), "b": b, "quant": quant}


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one call of `elementwise`."""
    functions = ("divide",) if draw.pins.get("activation") else PAIR_FUNCTIONS
    (function, data_type), shapes = mode_and_type(draw, "elementwise", "function", functions), draw_shapes(draw)
    if function == "prelu" and "shape" not in draw.pins:  # TFLite broadcasts only the slopes
        shapes = np.broadcast_shapes(*shapes), shapes[1]
    options: Arguments = {"function": function}
    if function == "divide":
        options["activation"] = draw.pick("activation", (None, None, None, None, "relu", "relu6", "relu_n1_to_1"))
    if data_type.is_float:
        # No bounds, because TFLite can only state them as a later layer, which would not pass on the NaN of 0 / 0.
        return {"a": draw.floats(data_type, shapes[0]), "b": draw.floats(data_type, shapes[1])} | options
    quantized = {"prelu": _prelu, "divide": _divide, "squared_difference": _squared_difference}[function]
    return quantized(draw, data_type, shapes) | options | draw_bounds(draw, data_type)


CASES = Cases(arguments, PINS)
