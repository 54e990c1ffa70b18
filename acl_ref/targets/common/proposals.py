"""What the library's builds share of generate_proposals: the box transform's formula, and the choice of boxes."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import FLOAT32, FLOAT64, Array, Value
from ...engine.suppression import greedy
from ...formats import DataType
from ...hooks import CLAMPED, hookable, implementation, instruction
from ...parameters.proposals import ANCHOR_QUANT, BOX_QUANT, MAX_GROWTH, ProposalKernel, ProposalOptions
from ..target import Entry, Verified
from . import std_sort
from .exponentials import MultiplyAdd
from .sequences import ONE

_HALF = np.float32(0.5)


class BoxArithmetic(NamedTuple):
    """The parts of the box transform in which the library's builds differ."""

    source: str
    place_anchor: MultiplyAdd
    round_anchor: Callable[[Array], Array]
    move_centre: MultiplyAdd
    exp: Callable[[Array], Array]


def as_instruction(approximation: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Wrap an approximation of exp so that a trace shows it as one instruction, named exp."""

    @instruction(lambda x: math.exp(x))
    def exp(x: Array) -> Array:
        return implementation(approximation)(x)

    return exp


def box_transform(arithmetic: BoxArithmetic, p: ProposalOptions) -> ProposalKernel:
    """The kernel that computes one edge of a box from its anchor and its deltas."""

    def placed(anchor: Array, cell: Array) -> Array:
        """An anchor's edge, moved to its cell of the feature map. A quantized one is rounded to 1/8 of a pixel."""
        pixels = arithmetic.place_anchor(anchor, cell, p.stride)
        if not p.is_quantized:
            return pixels
        steps = arithmetic.round_anchor(scalar.divide(pixels, ANCHOR_QUANT.scale))
        stored = scalar.saturate(steps, ANCHOR_QUANT.data_type.dtype)
        return scalar.multiply(scalar.to_float(stored), ANCHOR_QUANT.scale)

    def edge(low: Array, high: Array, cell: Array, move: Array, growth: Array, side: Array, last: Array) -> Array:
        low, high = placed(low, cell), placed(high, cell)
        size = anchor_size(low, high)
        centre = scalar.multiply_add(low, size, _HALF)
        new_centre = arithmetic.move_centre(centre, move, size)
        new_size = scalar.multiply(arithmetic.exp(at_most(growth, MAX_GROWTH)), size)
        return clip(edge_of(new_centre, new_size, side), last)

    return ProposalKernel("box transform", arithmetic.source, edge, lanes=1, select=partial(select, p))


@hookable
def anchor_size(low: Array, high: Array) -> Array:
    """An anchor's width or height, in which both end pixels count."""
    return scalar.add(scalar.subtract(high, low), ONE)


@hookable
def edge_of(centre: Array, size: Array, side: Array) -> Array:
    """The edge of a box that lies `side` (-0.5 or 0.5) times its size from its centre."""
    return scalar.multiply_add(centre, size, side)


@instruction(lambda s, limit: s, CLAMPED)
def at_most(s: Array, limit: Value) -> Array:
    """Clamp from above: the smaller of `s` and `limit`."""
    return np.asarray(np.minimum(s, limit))


@instruction(lambda s, last: s, CLAMPED)
def clip(s: Array, last: Array) -> Array:
    """Clamp an edge to the image, whose pixels run from 0 to `last`."""
    return np.asarray(np.clip(s, 0, last))


def select(p: ProposalOptions, boxes: Array, scores: Array) -> Array:
    """The indices of the boxes that survive non-maximum suppression, best first.

    This follows CPPBoxWithNonMaximaSuppressionLimitKernel.cpp: run_nmslimit, which every build runs on the CPU.
    """
    candidates = (part[is_large_enough(boxes[part], p)] for part in ranked(scores, p))
    return greedy(candidates, lambda kept, later: tolerates(boxes[kept], boxes[later], p), p.most_boxes)


@hookable
def ranked(scores: Array, p: ProposalOptions) -> Iterable[Array]:
    """The indices of the positive scores, best first, a few at a time."""
    return std_sort.descending(np.flatnonzero(scores > 0), scores)


@hookable
def length(low: Array, high: Array) -> Array:
    """The number of pixels from `low` to `high`, both included."""
    return np.asarray(high - low + 1)


@hookable
def is_large_enough(boxes: Array, p: ProposalOptions) -> Array:
    """Which boxes have both sides at least `min_size` long."""
    sides = np.maximum(length(boxes[:, :2], boxes[:, 2:]), 0)
    return np.asarray((sides >= p.min_size).all(axis=1))


def shared_length(a: Array, b: Array, axis: int) -> Array:
    """The length of two boxes' intersection along x (axis 0) or y (axis 1)."""
    low, high = np.maximum(a[..., axis], b[..., axis]), np.minimum(a[..., axis + 2], b[..., axis + 2])
    return np.asarray(np.maximum(length(low, high), 0))


def _area(boxes: Array) -> Array:
    """Each box's area. The library subtracts in float32, and goes on in float64."""
    spans = (boxes[..., 2:] - boxes[..., :2]).astype(FLOAT64)
    sides = length(np.zeros_like(spans), spans)
    return np.asarray(sides[..., 0] * sides[..., 1], FLOAT32)


@hookable
def tolerates(kept: Array, later: Array, p: ProposalOptions) -> Array:
    """Whether a kept box lets a later one stay: their intersection over union is within the threshold."""
    intersection = shared_length(kept, later, 0) * shared_length(kept, later, 1)
    union = _area(kept) + _area(later) - intersection
    return np.asarray(intersection / union <= p.nms_threshold)


def proposal_entries(arithmetic: BoxArithmetic, verified: Verified) -> Iterator[Entry]:
    """The float and the quantized entry of generate_proposals, for one build's arithmetic."""
    yield Entry(DataType.F32, DataType.F32, partial(box_transform, arithmetic), verified)
    yield Entry(DataType.QASYMM8, BOX_QUANT.data_type, partial(box_transform, arithmetic), verified)
