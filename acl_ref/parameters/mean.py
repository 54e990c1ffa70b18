"""The parameters of a mean's kernel."""

import math
from typing import NamedTuple

from ..formats import Quant
from ..geometry import Shape


class Mean(NamedTuple):
    """What a target builds the kernel of a mean or a sum from."""

    shape: Shape  # the input's
    axes: Shape  # counted from 0, in ascending order
    quants: tuple[Quant, Quant] | None  # of the input and the output; None for floats

    @property
    def inputs_for_each(self) -> int:
        """How many input elements each output is the mean of."""
        return math.prod(self.shape[axis] for axis in self.axes)
