"""What the models of several defects share."""

import numpy as np

from ....checks import Array
from ....geometry import Window
from ....kernel import LANES
from ....oracle.calls import Call


def by_loop(lanes: Array, leftover: Array) -> Array:
    width = lanes.shape[-1]
    return np.where(np.arange(width) < width - width % LANES, lanes, leftover)


def within(actual: Array, shape: tuple[int, ...]) -> Array:
    """The library's output without the extra windows of defect 5."""
    return actual[tuple(map(slice, shape))]


def window_of(call: Call) -> Window:
    window = call.plan().window
    assert window
    return window
