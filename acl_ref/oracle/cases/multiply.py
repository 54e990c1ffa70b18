"""Edge cases and mistakes of multiplication."""

import math

import numpy as np

from ... import dispatch, neon
from ...checks import Array
from ...formats import DataType
from ...targets.litert import multiply as litert
from ...targets.neon.multiply import FRACTION_BITS, drop_fraction, to_fixed_point
from ...targets.opencl import multiply as opencl
from ..calls import Call
from ..draw import Draw
from ..mistakes import rounding
from ..roundings import UP, float_to_integer, quotient
from ..variants import Catalogue, Variant, is_quantized, swap
from . import Arguments, Cases
from .common import draw_bounds, draw_type, extend_tie_rules
from .pairs import PINS, aimed_at_ties, draw_shapes, float_arguments, near_zero

MISTAKES = Catalogue()


def _products_in_a_step(draw: Draw, data_type: DataType) -> float:
    """The inverse of the multiplier. Near 8, Neon changes from its fixed-point kernel to its float one."""
    if data_type is DataType.QSYMM16:
        return draw.choice((2, 1024, 2**15, 2**15, 2**16)) if draw.one_in(2) else draw.scale(10, 15)
    return draw.choice((2, 4, 6, 7.9, 8, 8, 8.2, 10, 64, 128, 255, 256, 0.5)) if draw.one_in(2) else draw.scale(1, 8)


def arguments(draw: Draw) -> Arguments:
    data_type, shapes = draw_type(draw, "multiply"), draw_shapes(draw)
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


def _rounding_once(rule: str) -> Variant:
    def drop(total: Array, out: DataType) -> Array:
        return neon.vqmovn(quotient(rule, total, 2**FRACTION_BITS), out.dtype)

    return Variant({drop_fraction: drop})


MISTAKES.extend(rounding.single_rounding)(lambda call: [_rounding_once(UP)])
extend_tie_rules(MISTAKES, lambda rule: [] if rule == UP else [float_to_integer(rule) & _rounding_once(rule)])


@MISTAKES.extend(rounding.float32_rescale)
def multiplied_as_floats(call: Call) -> list[Variant]:
    return swap(dispatch.build, lambda row, p: opencl.quantized(p)) if is_quantized(call) else []


@MISTAKES.extend(rounding.multiplier_precision)
def finer_multiplier(call: Call) -> list[Variant]:
    """Neon's 18 bits rounded instead of truncated, or all 31."""
    rounded = swap(to_fixed_point, lambda real: round(real * 2**FRACTION_BITS))
    return rounded + swap(dispatch.build, lambda row, p: litert.quantized(p)) if is_quantized(call) else []


CASES = Cases(arguments, PINS, mistakes=MISTAKES.causes)
