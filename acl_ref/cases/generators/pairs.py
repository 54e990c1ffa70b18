"""What the edge cases of the element-wise operators of two tensors share."""

from collections.abc import Callable

import numpy as np

from ...checks import Array
from ...formats import DataType, QTensor, Quant
from ...geometry import Shape
from ..draw import Draw
from . import Arguments
from .common import draw_bounds

PINS = ("source_quant", "other_quant", "other_shape")
_MOST_AIMED = 100  # elements
_CANDIDATES = 256  # values tried for each of them


def draw_shapes(draw: Draw) -> tuple[Shape, Shape]:
    """Equal shapes, or any kind of broadcasting: fewer axes, or axes of length 1 in one input or both."""
    shape = draw.rows()
    if "shape" not in draw.pins and draw.one_in(3):
        shape = (*draw.choice([(2,), (1, 3), (2, 3), (2, 1, 2)]), *shape[-3:])

    def with_some_ones() -> Shape:
        return tuple(1 if draw.one_in(2) else length for length in shape)

    first = second = shape
    if draw.one_in(2):
        second = draw.choice([shape[-1:], (*shape[:-1], 1), (1,), (), with_some_ones(), with_some_ones()])
    if "shape" not in draw.pins and second != shape:
        first, second = draw.choice([(shape, second), (shape, second), (second, shape), (with_some_ones(), second)])
    return first, draw.pins.get("other_shape", second)


def float_arguments(draw: Draw, data_type: DataType, shapes: tuple[Shape, Shape]) -> Arguments:
    """The arguments of a call on two tensors of floats."""
    inputs = {"a": draw.floats(data_type, shapes[0]), "b": draw.floats(data_type, shapes[1])}
    return inputs | draw_bounds(draw, data_type)


def summand_quants(draw: Draw, data_type: DataType) -> tuple[Quant, Quant]:
    """The quantizations of two tensors that are added or subtracted. Their scales are alike, so that both count."""
    first = draw.source_quant(data_type)
    ratio = draw.choice((1, 2)) if draw.one_in(3) else draw.scale(-2, 0)
    return first, draw.other_quant(data_type, scale=float(first.scale) * ratio)


def near_zero(draw: Draw, quant: Quant, shape: Shape, steps: int) -> QTensor:
    """A tensor whose values are at most so many steps from its zero point."""
    low, high = max(quant.offset - steps, quant.data_type.min), min(quant.offset + steps, quant.data_type.max)
    return QTensor(draw.integers(shape, low, high, quant.offset), quant)


def aimed_at_ties(
    draw: Draw, operation: Callable[[Array, Array], Array], a: QTensor, b: QTensor, out: Quant
) -> QTensor:
    """`a`, with some values replaced by those that put the result nearest to a tie, or just below one."""
    if np.broadcast_shapes(a.shape, b.shape) != a.shape or draw.one_in(4):
        return a
    data_type, aimed, noise = out.data_type, a.data.flatten(), draw.noise()
    places = np.arange(0, min(aimed.size, 2 * _MOST_AIMED), 2)
    candidates = noise.randint(int(aimed.min()), int(aimed.max()) + 1, _CANDIDATES, np.int64)
    others = np.broadcast_to(b.data, a.shape).flat[places].astype(np.int64)[:, None]
    real = operation((candidates - a.quant.offset) * float(a.quant.scale), (others - b.quant.offset) * b.quant.scale)
    results = real / out.scale + out.offset
    # A kernel that rounds twice reaches the next result a little before the tie.
    distance = np.abs(results % 1 - draw.choice((0.5, 0.5, 0.498, 0.373)))
    distance += (results < data_type.min) | (results > data_type.max)
    aimed[places] = candidates[(distance + noise.uniform(0, 0.001, results.shape)).argmin(1)]
    aimed[-1] = aimed[0]
    return QTensor(aimed.reshape(a.shape), a.quant)
