"""Edge cases of the matrix product."""

from ...formats import BYTE_TYPES
from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_input, type_pair
from .layers import draw_columns, draw_matrix_shape, quantized_weights


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one matrix product."""
    data_type = type_pair(draw, "matmul")[0]
    shape = draw.pinned("shape", lambda: (*draw.choice([(), (), (2,)]), *draw_matrix_shape(draw)))
    depth = shape[-1]
    is_deep = depth > WIDTHS[-1]
    other_shape = draw.pinned("other_shape", lambda: (*draw.choice([(), shape[:-2]]), depth, draw_columns(draw, depth)))
    other_type = data_type if data_type in BYTE_TYPES and not draw.one_in(2) else draw.choice(BYTE_TYPES)
    return {
        "a": draw_input(draw, data_type, shape, lifelike=is_deep),
        "b": quantized_weights(draw, draw.other_quant(other_type), other_shape, lifelike=is_deep),
    }


CASES = Cases(arguments, ("source_quant", "other_quant", "other_shape", "channels"), range(2, 7))
