"""Edge cases of generate_proposals."""

import numpy as np

from ...call import Call
from ...checks import FLOAT32
from ...formats import DataType, QTensor, Quant, Tensor
from ...geometry import Shape
from ...parameters.proposals import ANCHOR_QUANT
from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair

# Whole strides, as networks have; and ones that put quantized anchors at and beside ties.
_STRIDES = (16, 16, 8, 4, 32, 10 / 3, 12.7, 8.0625, 161 / 48)


def _scores(draw: Draw, data_type: DataType, shape: Shape) -> Tensor:
    """The scores of the anchors. They often have few distinct values, so that the order of equal ones matters."""
    levels = draw.choice((3, 12, 255, 255))
    steps = draw.noise().randint(0, levels + 1, shape)  # each score's distance above real 0
    if draw.one_in(6):  # rising and then falling, which drives a quicksort to its fallback
        rising = np.arange(steps.size) // 2
        steps = np.minimum(rising, rising[::-1]).clip(0, 254).reshape(shape) + 1
    steps.flat[0] = max(steps.flat[0], 1)
    if data_type.is_float:
        return np.where(steps == 0, draw.choice((0, -1)), steps / levels).astype(FLOAT32)
    quant = draw.source_quant(data_type)
    if quant.offset > 200 and not draw.pins.keys() & {"source_quant", "source_offset"}:
        quant = Quant(data_type, quant.scale, 0)  # leave room for positive scores
    return QTensor((steps + quant.offset).clip(0, 255), quant)


def _deltas(draw: Draw, data_type: DataType, shape: Shape) -> Tensor:
    """The changes to each anchor's position and size. Zeros change nothing, and the largest exceed the size limit."""
    spread = draw.choice((0.25, 0.5, 0.5, 2, 6))
    if data_type.is_float:
        return draw.mix(shape, 0, lambda noise, size: noise.uniform(-spread, spread, size)).astype(FLOAT32)
    offset = draw.pinned("other_offset", lambda: draw.integer(100, 156))
    scale = spread / draw.choice((128, 100, 127.5))
    return draw.tensor(draw.pinned("other_quant", lambda: Quant(data_type, scale, offset)), shape)


def _anchors(draw: Draw, data_type: DataType, count: int, stride: float) -> Tensor:
    """So many boxes around the first cell of the image, each as (left, top, right, bottom)."""
    noise = draw.noise()
    half_sides = noise.uniform(0, 2 * stride, (count, 2))
    centres = noise.uniform(0, stride, (count, 2))
    anchors = np.concatenate([centres - half_sides, centres + half_sides], axis=1).clip(-4000, 4000)
    if draw.one_in(2):  # whole pixels give overlaps that equal the threshold
        anchors = np.rint(anchors)
    if data_type.is_float:
        return np.asarray(anchors, FLOAT32)
    return QTensor(np.rint(anchors / ANCHOR_QUANT.scale).astype(int), ANCHOR_QUANT)


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one call of generate_proposals. `min_size` is dropped if it would leave no box."""
    data_type, layout = type_pair(draw, "generate_proposals")[0], draw.pick("layout", ("NHWC", "NCHW"))

    def in_layout(height: int, width: int, channels: int) -> Shape:
        return (channels, height, width) if layout == "NCHW" else (height, width, channels)

    shape = draw.pinned("shape", lambda: in_layout(draw.integer(1, 7), draw.integer(1, 7), draw.choice((1, 2, 3, 9))))
    height, width, count = (*shape[1:], shape[0]) if layout == "NCHW" else shape
    stride = draw.choice(_STRIDES)
    image_size = [max(round(cells * stride) + draw.integer(-3, 20), 8) for cells in (height, width)]
    drawn: Arguments = {
        "scores": _scores(draw, data_type, shape),
        "deltas": _deltas(draw, data_type, in_layout(height, width, 4 * count)),
        "anchors": _anchors(draw, data_type, count, stride),
        "image_size": tuple(image_size),
        "spatial_scale": float(np.float32(1 / stride)),
        "pre_nms": draw.choice((6000, 6000, 6000, 20, 5)),
        "post_nms": draw.choice((300, 300, 300, 17, 1)),
        "nms_threshold": draw.choice((0.7, 0.7, 0.5, 0.3, 0.25, 0.0, 1.0)),
        "min_size": draw.choice((0, 0, 0, 1, 4, 16)),
        "layout": layout,
    }
    # An empty output would pass a back end that does nothing.
    return drawn if Call("generate_proposals", **drawn).output().size else drawn | {"min_size": 0}


CASES = Cases(arguments, ("source_quant", "other_quant"), range(3, 4))
