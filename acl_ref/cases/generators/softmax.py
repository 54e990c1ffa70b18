"""Edge cases of softmax."""

import numpy as np

from ...formats import BYTE_TYPES, DataType, QTensor
from ...parameters.softmax import OUTPUT_QUANTS
from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair

_CLASS_COUNTS = (91, 257, 1000, 1001)
_ROW_OF_TIES = 513
_TABLE_STEPS_PER_UNIT = 65535 / 10


def _with_ties(draw: Draw, data_type: DataType) -> QTensor:
    """Two long rows, of which the first has ties: each of its 512 equal values gets exactly half a step.

    The last of those values falls in the leftover loop of a kernel with 16 lanes.
    """
    quant = draw.quant(data_type, scale=1.0)
    ties = [data_type.min] + [data_type.max] * (_ROW_OF_TIES - 1)
    return QTensor([ties, draw.tensor(quant, (_ROW_OF_TIES,)).data.tolist()], quant)


def _with_exponents_near_ties(draw: Draw, x: QTensor, beta: float) -> QTensor:
    """int16 rows whose distances from the maximum lie near a tie, once they are rescaled to TFLite's table of exp.

    There the last bits of the multiplier decide the result, and those differ between versions of the runtime.
    """
    distances = np.arange(1, 2**15)
    positions = distances * (beta * float(x.quant.scale) * _TABLE_STEPS_PER_UNIT)
    from_tie = np.abs(positions % 1 - 0.5) + (positions > 2 * _TABLE_STEPS_PER_UNIT)  # further down, exp is too flat
    aimed = draw.noise().choice(distances[np.argsort(from_tie, kind="stable")[:8]], x.shape)
    aimed[..., 0] = 0
    return QTensor(draw.integer(0, 32767) - aimed, x.quant)


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one softmax."""
    data_type, out = type_pair(draw, "softmax")
    return _input_and_beta(draw, data_type) | ({} if out is data_type else {"quant": OUTPUT_QUANTS[out]})


def _input_and_beta(draw: Draw, data_type: DataType) -> Arguments:
    """Draw an input of this type, `beta`, and on some targets an output quantization."""
    shape, longest = draw.rows(), draw.rules.longest_softmax_row
    if "shape" not in draw.pins and draw.one_in(10):
        shape = (draw.integer(1, 2), min(draw.choice(_CLASS_COUNTS), longest))
    beta = draw.pinned("beta", lambda: draw.scale(-2, 1) if draw.one_in(2) else 1.0)
    if data_type.is_float:
        return {"x": draw.floats(data_type, shape), "beta": beta}
    if data_type not in BYTE_TYPES:
        x = draw.tensor(draw.source_quant(data_type, scale=draw.scale(-14, -10)), shape)
        return {"x": _with_exponents_near_ties(draw, x, beta) if draw.one_in(2) else x, "beta": beta}
    if draw.one_in(8) and longest >= _ROW_OF_TIES and not draw.pins.keys() & {"shape", "source_quant"}:
        return {"x": _with_ties(draw, data_type), "beta": beta}
    x = draw.tensor(draw.source_quant(data_type, scale=draw.scale(-8, -2)), shape)
    if draw.rules.any_output_quant and draw.one_in(2):
        return {"x": x, "beta": beta, "quant": draw.output_quant(data_type, scale=draw.scale(-12, -7))}
    return {"x": x, "beta": beta}


CASES = Cases(arguments)
