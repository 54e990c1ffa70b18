"""Edge cases of concatenation."""

from ... import dispatch
from ...errors import AclRefError
from ...formats import DataType, Quant
from ...geometry import Shape
from ...parameters.conversions import Part
from ..draw import WIDTHS, Draw
from . import Arguments, Cases
from .common import draw_type, related_quant


def _shapes(draw: Draw) -> tuple[list[Shape], int]:
    """Each input's shape, and the axis. OpenCL has kernels of its own for two and for four inputs."""
    outer = draw.choice([(), (2,), (3,), (2, 2), (1, 2, 2), (2, 1, 3), (2, 2, 1, 2)])
    first = draw.pinned("shape", lambda: (*outer, draw.choice((*WIDTHS, 49))))
    rank = len(first)
    axis = draw.pinned("axis", lambda: draw.choice((-1, draw.integer(-rank, rank - 1), draw.integer(0, rank - 1))))
    shapes = [first]
    for _ in range(draw.choice((1, 1, 1, 2, 3, 3, 5))):
        length = draw.choice(WIDTHS) if axis in (-1, rank - 1) else draw.integer(1, 3)
        shapes.append(tuple(length if axis in (i, i - rank) else same for i, same in enumerate(first)))
    return shapes, axis


def _requantizes(draw: Draw, data_type: DataType) -> bool:
    """Whether the target can join inputs of this type that have different quantizations."""
    entry = dispatch.entry(draw.target, "concatenate", data_type, data_type, ("source_type", "data_type"))
    try:
        dispatch.kernel(entry, Part(Quant(data_type, 1), Quant(data_type, 2)))
    except AclRefError:
        return False
    return True


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one concatenation. The inputs' quantizations differ, if the target allows that."""
    data_type, (shapes, axis) = draw_type(draw, "concatenate"), _shapes(draw)
    if data_type.is_float:
        return {"tensors": [draw.floats(data_type, shape) for shape in shapes], "axis": axis}
    first = draw.source_quant(data_type)
    if not _requantizes(draw, data_type):
        only = draw.pins.get("quant") or first
        return {"tensors": [draw.tensor(only, shape) for shape in shapes], "axis": axis}
    quant = None if draw.one_in(4) else related_quant(draw, data_type, first)

    def other_quant() -> Quant:
        if draw.one_in(5):
            return quant or first
        ratio = draw.choice((0.5, 0.5, 1, 1.5, 0.25, 0.3, 0.1)) if draw.integer(0, 2) else draw.scale(-2, 0)
        return draw.other_quant(data_type, scale=float((quant or first).scale) * ratio)

    tensors = [draw.tensor(other_quant() if i else first, shape) for i, shape in enumerate(shapes)]
    return {"tensors": tensors, "axis": axis, "quant": quant}


CASES = Cases(arguments, ("source_quant", "other_quant"))
