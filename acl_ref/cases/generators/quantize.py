"""Edge cases of quantization."""

from ..draw import Draw
from . import Arguments, Cases
from .common import related_quant, source_quant, type_pair


def arguments(draw: Draw) -> Arguments:
    (source, out), shape = type_pair(draw, "quantize"), draw.rows()
    if source.is_quantized:
        x = draw.tensor(source_quant(draw, source), shape)
        return {"x": x, "quant": related_quant(draw, out, x.quant)}
    axis = draw.integer(0, len(shape) - 1)
    quant = draw.output_quant(out, shape[axis], axis)
    floats = draw.near_ties(source, shape, quant.scale_for(shape), out.min - quant.offset, out.max - quant.offset)
    return {"x": floats, "quant": quant}


CASES = Cases(arguments)
