"""Edge cases of the mean."""

from ...formats import QTensor
from ...geometry import Shape
from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_input, draw_type

_LENGTHS = (1, 2, 2, 2, 3, 4, 6, 7, 10)  # even ones make ties
_REAL_IMAGES = ((1, 7, 7, 576), (1, 14, 14, 120), (1, 56, 56, 16), (1, 33, 33, 40), (1, 1, 300, 19))


def _shape_and_axis(draw: Draw) -> tuple[Shape, int | Shape]:
    """Draw an input's shape, now and then that of a real model's last image, and the axes to reduce it over."""

    def shape() -> Shape:
        if draw.one_in(25):
            return draw.choice(_REAL_IMAGES)
        outer = [draw.choice(_LENGTHS) for _ in range(draw.choice((0, 1, 1, 2, 2, 2, 2)))]
        return (*draw.choice([(), (1,), (1,), (2,), (2, 2)]), *outer, draw.choice(WIDTHS))

    chosen = draw.pinned("shape", shape)
    rank = len(chosen)
    if rank == 4 and draw.one_in(2):
        return chosen, draw.choice([(1, 2), (1, 2), (2, 1), (2, 3)])
    one = draw.integer(-rank, rank - 1)
    several = tuple(axis for axis in range(rank) if axis == one % rank or draw.one_in(3))
    return chosen, several if draw.one_in(2) else one


def draw_reduction(draw: Draw, operator: str) -> Arguments:
    """Draw the arguments that a mean and a sum share: `x`, `axis` and `keepdims`."""
    data_type = draw_type(draw, operator)
    shape, axis = _shape_and_axis(draw)
    return {"x": draw_input(draw, data_type, shape), "axis": axis, "keepdims": draw.pick("keepdims", (False, True))}


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one mean."""
    common = draw_reduction(draw, "mean")
    x = common["x"]
    if not isinstance(x, QTensor) or draw.one_in(3):
        return common
    # A model's mean has a narrower range than its input, and so a finer scale.
    ratio = draw.choice((1, 2, 0.5, 0.5, 0.25, 1.5)) if draw.one_in(2) else draw.scale(-2, 0)
    return common | {"quant": draw.output_quant(x.quant.data_type, scale=float(x.quant.scale) * ratio)}


CASES = Cases(arguments)
