"""Edge cases of softmax."""

from ...formats import QTensor
from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair


def arguments(draw: Draw) -> Arguments:
    data_type, shape = type_pair(draw, "softmax")[0], draw.rows()
    beta = draw.pinned("beta", lambda: draw.scale(-2, 1) if draw.one_in(2) else 1.0)
    if data_type.is_float:
        return {"x": draw.floats(data_type, shape), "beta": beta}
    if draw.one_in(8) and not draw.pins.keys() & {"shape", "source_quant"}:
        # Only a long row has ties: 512 equal values get half a step each, and the last of them is in the leftover.
        return {"x": QTensor([data_type.min] + [data_type.max] * 512, draw.quant(data_type, scale=1.0)), "beta": beta}
    return {
        "x": draw.tensor(draw.pinned("source_quant", lambda: draw.quant(data_type, scale=draw.scale(-8, -2))), shape),
        "beta": beta,
    }


CASES = Cases(arguments)
