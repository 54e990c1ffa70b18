"""Edge cases of the matrix product."""

from ...formats import BYTE_TYPES
from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_input, type_pair
from .layers import draw_depth


def arguments(draw: Draw) -> Arguments:
    shape = draw.pinned("shape", lambda: (*draw.choice([(), (), (2,)]), draw.integer(1, 5), draw_depth(draw)))
    a = draw_input(draw, type_pair(draw, "matmul")[0], shape)
    other = draw.pinned(
        "other_shape", lambda: (*draw.choice([(), shape[:-2]]), shape[-1], draw.pick("channels", WIDTHS))
    )
    return {"a": a, "b": draw.tensor(draw.pinned("other_quant", lambda: draw.quant(draw.choice(BYTE_TYPES))), other)}


CASES = Cases(arguments, ("source_quant", "other_quant", "other_shape", "channels"), range(2, 7))
