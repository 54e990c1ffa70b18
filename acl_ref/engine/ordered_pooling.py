"""Average pooling for a runtime that adds a window's real values one by one, so that their order decides the sum."""

from dataclasses import dataclass

import numpy as np

from ..checks import FLOAT32, Array
from ..geometry import Window
from ..kernel import Kernel, Loop
from .windows import windows


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedSumKernel(Kernel):
    """Its loops take (total, cells): the float32 sum of a window's terms, and how many positions the average counts."""

    term: Loop  # from stored values to the floats that are added. The zero point gives 0.


def ordered_sums(terms: Array, window: Window) -> Array:
    """Each window's sum over an NHWC image that needs no padding, added row by row and from left to right."""
    view = windows(terms, window)
    total = np.zeros_like(view[:, :, :, 0, 0], FLOAT32)
    if total.size >= window[0].size * window[1].size:
        for row, column in np.ndindex(window[0].size, window[1].size):
            total += view[:, :, :, row, column]
        return total
    for output in np.ndindex(total.shape[:3]):  # few windows, and large ones
        total[output] = np.add.accumulate(view[output].reshape(-1, total.shape[3]))[-1]
    return total
