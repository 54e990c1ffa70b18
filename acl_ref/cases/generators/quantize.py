"""Edge cases of quantization."""

import numpy as np

from ...formats import DataType, Quant
from ..draw import Draw
from . import Arguments, Cases
from .common import related_quant, type_pair


def _output_quant(draw: Draw, out: DataType, source: Quant) -> Quant:
    """Draw a quantization of the type `out` that keeps most of the input's values in range."""
    if out is not DataType.QASYMM32_SIGNED:
        return related_quant(draw, out, source)
    # A step of int32 is never much finer than the input's here, so no result comes near the ends of its range.
    offset = draw.pins.get("offset", draw.choice((0, 0, -32768, 1000)))
    return draw.pinned("quant", lambda: Quant(out, float(source.scale) * draw.scale(-8, 2), offset))


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one quantization or requantization."""
    (source, out), shape = type_pair(draw, "quantize"), draw.rows()
    if source.is_quantized:
        x = draw.tensor(draw.source_quant(source), shape)
        return {"x": x, "quant": _output_quant(draw, out, x.quant)}
    axis = draw.integer(0, len(shape) - 1)
    quant = draw.output_quant(out, shape[axis], axis)
    low, high = out.min - int(np.max(quant.offset)), out.max - int(np.min(quant.offset))
    floats = draw.near_ties(source, shape, quant.scale_for(shape), low, high)
    return {"x": floats, "quant": quant}


CASES = Cases(arguments)
