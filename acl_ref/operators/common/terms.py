"""Which inputs one output element depends on."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...checks import Array, Scalar
from ...geometry import Axis, Shape, as_nhwc, from_layout
from ...plan import AnyPlan

# Where a value in a window comes from: the input, the zeros that a deconvolution inserts between inputs, the padding,
# or beyond the padding, which only a pool with ceil_mode reaches.
INPUT, INSERTED, PADDED, BEYOND = range(4)


class Terms(NamedTuple):
    """The stored input values behind one output element.

    A window has the shape (height, width, channels), and a row of a matrix the shape (1, depth, 1).
    """

    title: str
    values: Array
    origins: Array  # (height, width): INPUT, INSERTED, PADDED or BEYOND
    counted: Array  # (height, width): the positions that take part
    weights: Array | None = None  # like `values`
    offsets: tuple[int, int] = (0, 0)  # the zero points of the values and of the weights
    bias: Scalar | None = None

    def weighted_sum(self) -> int | float:
        """The sum of (value - zero point) * (weight - zero point), without the bias."""
        assert self.weights is not None
        if self.weights.dtype.kind == "f" or self.weights.itemsize > 2:  # wide integers are read as floats
            products = self.values.astype(np.float32).astype(float) * self.weights.astype(np.float32)
            return math.fsum(products.ravel()) if np.isfinite(products).all() else float(products.sum())
        values, weights = self.values.astype(np.int64), self.weights.astype(np.int64)
        return int(((values - self.offsets[0]) * (weights - self.offsets[1])).sum())


def reads(axis: Axis, transposed: bool, output: int | Array) -> tuple[Array, Array]:
    """For each tap of an output's window along one axis: the input position that it reads, and its origin.

    The position is moved inside the input. The origin says what is really there: INPUT, PADDED, INSERTED between a
    transposed window's inputs, or BEYOND the padding. `output` is one output's position, or a column of them.
    """
    tap = np.arange(axis.size)
    if transposed:
        spread = output + axis.before - tap[::-1]
        outside = (spread < 0) | (spread > (axis.length - 1) * axis.stride)
        position, origin = spread // axis.stride, np.where(outside, PADDED, INSERTED * (spread % axis.stride != 0))
    else:
        position = output * axis.stride - axis.before + tap * axis.dilation
        outside = (position < 0) | (position >= axis.length)
        origin = np.where(position >= axis.length + axis.after, BEYOND, PADDED * outside)
    return position.clip(0, axis.length - 1), origin


_reads_of_one = lru_cache(maxsize=2)(reads)  # a report asks about each element twice, and its neighbours share a row


def channel_of(plan: AnyPlan, index: Shape) -> int:
    """The output channel that an output index lies in."""
    return from_layout(index, plan.layout)[3] if plan.layout else index[-1]


def window_terms(plan: AnyPlan, index: Shape, channels: slice | None = None) -> Terms:
    """The window of `x` behind an output: of its own channel, or of `channels`."""
    assert plan.window and plan.layout
    x, (image, row, column, channel) = plan.operands["x"], from_layout(index, plan.layout)
    rows, row_origins = _reads_of_one(plan.window[0], plan.transposed, row)
    columns, column_origins = _reads_of_one(plan.window[1], plan.transposed, column)
    origins = np.maximum(row_origins[:, None], column_origins)
    values = as_nhwc(x.data, plan.layout)[image, rows[:, None], columns, channels or slice(channel, channel + 1)]
    values[origins != INPUT] = x.offset
    return Terms("window", values, origins, origins != BEYOND)


def row_terms(row: Array) -> Terms:
    """The terms of an output that depends on all of `row`, with no padding."""
    return Terms("row", row.reshape(1, -1, 1), np.full((1, row.size), INPUT), np.ones((1, row.size), bool))
