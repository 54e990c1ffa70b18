"""Edge cases of softmax."""

from ...formats import BYTE_TYPES, DataType, QTensor
from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair

_CLASS_COUNTS = (91, 257, 1000, 1001)
_ROW_OF_TIES = 513


def _with_ties(draw: Draw, data_type: DataType) -> QTensor:
    """Only a long row has ties: 512 equal values get half a step each, and the last of them is in the leftover."""
    quant = draw.quant(data_type, scale=1.0)
    ties = [data_type.min] + [data_type.max] * (_ROW_OF_TIES - 1)
    return QTensor([ties, draw.tensor(quant, (_ROW_OF_TIES,)).data.tolist()], quant)


def arguments(draw: Draw) -> Arguments:
    data_type, shape, longest = type_pair(draw, "softmax")[0], draw.rows(), draw.rules.longest_softmax_row
    if "shape" not in draw.pins and draw.one_in(10):
        shape = (draw.integer(1, 2), min(draw.choice(_CLASS_COUNTS), longest))
    beta = draw.pinned("beta", lambda: draw.scale(-2, 1) if draw.one_in(2) else 1.0)
    if data_type.is_float:
        return {"x": draw.floats(data_type, shape), "beta": beta}
    if data_type not in BYTE_TYPES:
        return {"x": draw.tensor(draw.source_quant(data_type, scale=draw.scale(-14, -10)), shape), "beta": beta}
    if draw.one_in(8) and longest >= _ROW_OF_TIES and not draw.pins.keys() & {"shape", "source_quant"}:
        return {"x": _with_ties(draw, data_type), "beta": beta}
    return {"x": draw.tensor(draw.source_quant(data_type, scale=draw.scale(-8, -2)), shape), "beta": beta}


CASES = Cases(arguments)
