"""Edge cases and mistakes of subtraction."""

import numpy as np

from ... import dispatch
from ...targets.litert import add as litert
from ...targets.opencl import add as opencl
from ..calls import Call
from ..draw import Draw
from ..mistakes import rounding
from ..variants import Catalogue, Variant, changing, is_quantized, swap
from . import Arguments, Cases, add
from .common import draw_bounds, draw_type, related_quant
from .pairs import PINS, aimed_at_ties, draw_shapes, float_arguments, near_zero

MISTAKES = Catalogue()


def arguments(draw: Draw) -> Arguments:
    data_type, shapes = draw_type(draw, "subtract"), draw_shapes(draw)
    if data_type.is_float:
        return float_arguments(draw, data_type, shapes)
    first = draw.source_quant(data_type)
    ratio = draw.choice((1, 2)) if draw.one_in(3) else draw.scale(-2, 0)
    second = draw.other_quant(data_type, scale=float(first.scale) * ratio)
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


add.extend_roundings(MISTAKES)


@MISTAKES.extend(rounding.float32_rescale)
def subtracted_as_floats(call: Call) -> list[Variant]:
    return swap(dispatch.build, lambda row, p: opencl.quantized(-1, p)) if is_quantized(call) else []


@MISTAKES.extend(add.per_input_rescale)
def per_input_rescale(call: Call) -> list[Variant]:
    as_tflite = Variant({dispatch.build: lambda row, p: litert.quantized(-1, p)})
    return [as_tflite.named("with TFLite's multipliers", "LiteRT", "TFLite Micro")] if is_quantized(call) else []


@MISTAKES.add(
    "operands-swapped",
    "The result is b - a. A kernel that puts the broadcast input second, as an addition may, does that.",
    "Negate the difference wherever the kernel exchanges its inputs.",
)
def operands_swapped(call: Call) -> list[Variant]:
    return [changing(a=call["b"], b=call["a"], quant=call.plan().output.quant)]


CASES = Cases(arguments, PINS, mistakes=MISTAKES.causes)
