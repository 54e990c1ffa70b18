"""Edge cases of the rescaled matrix product."""

import numpy as np

from ...formats import DataType, QTensor, with_data
from ...geometry import Shape
from ..draw import Draw
from . import Arguments
from .common import draw_input, draw_type
from .layers import draw_columns, draw_matrix_shape
from .matmul import CASES as MATMUL_CASES

_BATCHES = [((), ()), ((), ()), ((2,), (2,)), ((2,), ()), ((), (2,)), ((2, 1), (3,)), ((1, 2, 2), (1, 2, 1))]
_DEEP = 64  # a case with this many products in each sum, or more, gets no batch axes, so that it stays small


def _shapes(draw: Draw) -> tuple[Shape, Shape]:
    """Draw the shapes of both factors, as they are multiplied."""
    if "shape" in draw.pins:
        shape = draw.pins["shape"]
        other_batches = draw.choice([(), shape[:-2]])
    else:
        matrix = draw_matrix_shape(draw)
        batches, other_batches = draw.choice(_BATCHES) if matrix[1] < _DEEP else ((), ())
        shape = (*batches, *matrix)
    return shape, draw.pinned("other_shape", lambda: (*other_batches, shape[-1], draw_columns(draw, shape[-1])))


def _units_in_a_step(draw: Draw, a: QTensor, b: QTensor) -> float:
    """How many units of the sums make one output step: about what fills the output's range, or what makes a tie."""
    sums = np.abs((a.data.astype(float) - a.quant.offset) @ (b.data.astype(float) - b.quant.offset))
    one_sum = max(float(sums.flat[draw.integer(0, sums.size - 1)]), 1)
    half_range = 2 ** (8 * a.dtype.itemsize - 1)
    if draw.one_in(2):
        return one_sum / (draw.integer(half_range // 8, half_range // 2) + 0.5)  # that sum lies at a tie
    return max(2.0 ** int(sums.mean()).bit_length() / half_range, 1) * draw.scale(0, 2)


def _factors(draw: Draw) -> Arguments:
    """Draw both factors, not yet transposed, and the output's quantization."""
    data_type, (shape, other_shape) = draw_type(draw, "batch_matmul"), _shapes(draw)
    a = draw_input(draw, data_type, shape)
    if not isinstance(a, QTensor):
        return {"a": a, "b": draw.floats(data_type, other_shape)}
    other_type = DataType.QSYMM8 if data_type is not DataType.QASYMM8 and draw.one_in(4) else data_type
    b = draw.tensor(draw.other_quant(other_type), other_shape)
    scale = float(a.quant.scale) * float(np.max(b.quant.scale)) * _units_in_a_step(draw, a, b)
    return {"a": a, "b": b, "quant": draw.output_quant(data_type, scale=scale)}


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one rescaled matrix product.

    A pinned shape is that of the factor as it is multiplied, so such a factor is transposed only if that is pinned too.
    """
    drawn = _factors(draw)
    for name, shape_pin in (("a", "shape"), ("b", "other_shape")):
        if draw.pick(f"transpose_{name}", (False, False, False, shape_pin not in draw.pins)):
            drawn[f"transpose_{name}"] = True
            drawn[name] = with_data(drawn[name], np.asarray(drawn[name]).mT.copy())
    return drawn


CASES = MATMUL_CASES._replace(arguments=arguments)
