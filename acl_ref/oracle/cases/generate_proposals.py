"""Edge cases and mistakes of generate_proposals."""

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array
from ...formats import DataType, QTensor, Quant, Tensor
from ...geometry import Shape
from ...operators.generate_proposals import ANCHOR_QUANT, ProposalOptions
from ...steps import Function, implementation
from ...targets.common import proposals
from ..calls import Call
from ..draw import Draw
from ..variants import Catalogue, Variant, swap
from . import Arguments, Cases
from .common import type_pair

# Whole strides, as networks have; and ones that put quantized anchors at and beside ties.
_STRIDES = (16, 16, 8, 4, 32, 10 / 3, 12.7, 8.0625, 161 / 48)


def _scores(draw: Draw, data_type: DataType, shape: Shape) -> Tensor:
    """Often with few distinct values, so that the order of ties matters."""
    levels = draw.choice((3, 12, 255, 255))
    steps = draw.noise().randint(0, levels + 1, shape)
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
    """Zeros leave an anchor as it is, and the largest ones pass the limit on growth."""
    spread = draw.choice((0.25, 0.5, 0.5, 2, 6))
    if data_type.is_float:
        return draw.mix(shape, 0, lambda noise, size: noise.uniform(-spread, spread, size)).astype(FLOAT32)
    offset = draw.pinned("other_offset", lambda: draw.integer(100, 156))
    scale = spread / draw.choice((128, 100, 127.5))
    return draw.tensor(draw.pinned("other_quant", lambda: Quant(data_type, scale, offset)), shape)


def _anchors(draw: Draw, data_type: DataType, count: int, stride: float) -> Tensor:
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


MISTAKES = Catalogue()


@MISTAKES.add(
    "score-tie-order",
    "Equal scores are taken in the order of their anchors, where ACL takes them as GCC's std::sort leaves them.",
    "Either order is a valid result. To match bit for bit, sort the positive scores' indices with that std::sort.",
)
def score_tie_order(call: Call) -> list[Variant]:
    def stable(direction: int) -> Variant:
        def ranked(scores: Array, p: ProposalOptions) -> list[Array]:
            positive = np.flatnonzero(scores > 0)[::direction]
            return [positive[np.argsort(-scores[positive], kind="stable")]]

        return Variant({proposals.ranked: ranked})

    return [stable(1), stable(-1)]


@MISTAKES.add(
    "box-size-convention",
    "A box's side is taken as x2 - x1 where ACL has x2 - x1 + 1, or 1 is taken off x2 and y2, which ACL does not.",
    "Use x2 - x1 + 1 for anchors, overlaps and min_size, and centre + size / 2 for the far edges.",
)
def box_size_convention(call: Call) -> list[Variant]:
    def span(low: Array, high: Array) -> Array:
        return scalar.subtract(high, low)

    def one_less_at_the_far_edge(centre: Array, size: Array, side: Array) -> Array:
        return np.asarray(implementation(proposals.edge_of)(centre, size, side) - (side > 0))

    forms: list[dict[Function, Function]] = [
        {proposals.length: span},
        {proposals.anchor_size: span},
        {proposals.length: span, proposals.anchor_size: span},
        {proposals.edge_of: one_less_at_the_far_edge},
    ]
    return [Variant(swaps) for swaps in forms]


@MISTAKES.add(
    "pre-nms-first",
    "Only the best `pre_nms` boxes enter the suppression, as in Faster R-CNN. ACL lets all enter.",
    "Suppress among all boxes, and keep the first min(pre_nms, post_nms).",
)
def pre_nms_first(call: Call) -> list[Variant]:
    def only_the_best(scores: Array, p: ProposalOptions) -> list[Array]:
        return [np.concatenate([*implementation(proposals.ranked)(scores, p)])[: p.pre_nms]]

    return swap(proposals.ranked, only_the_best)


CASES = Cases(arguments, ("source_quant", "other_quant"), range(3, 4), MISTAKES.causes)
