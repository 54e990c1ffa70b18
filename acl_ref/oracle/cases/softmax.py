"""Edge cases of softmax."""

from ...formats import BYTE_TYPES, QTensor
from ..calls import Call
from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair

_CLASS_COUNTS = (91, 257, 1000, 1001)


def arguments(draw: Draw) -> Arguments:
    data_type, shape = type_pair(draw, "softmax")[0], draw.rows()
    if "shape" not in draw.pins and draw.one_in(10):
        shape = (draw.integer(1, 2), draw.choice(_CLASS_COUNTS))
    beta = draw.pinned("beta", lambda: draw.scale(-2, 1) if draw.one_in(2) else 1.0)
    if data_type.is_float:
        return {"x": draw.floats(data_type, shape), "beta": beta}
    if data_type not in BYTE_TYPES:
        return {"x": draw.tensor(draw.source_quant(data_type, scale=draw.scale(-14, -10)), shape), "beta": beta}
    if draw.one_in(8) and not draw.pins.keys() & {"shape", "source_quant"}:
        # Only a long row has ties: 512 equal values get half a step each, and the last of them is in the leftover.
        return {"x": QTensor([data_type.min] + [data_type.max] * 512, draw.quant(data_type, scale=1.0)), "beta": beta}
    return {"x": draw.tensor(draw.source_quant(data_type, scale=draw.scale(-8, -2)), shape), "beta": beta}


def _has_only_ties(call: Call) -> bool:
    """Half a step may round to nothing in every place."""
    return call["x"].shape == (513,)


CASES = Cases(arguments, meant_constant=_has_only_ties)
