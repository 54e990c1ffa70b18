"""The parameters of the kernels that convert between types or quantizations."""

import math
from typing import NamedTuple

from ..checks import Dtype
from ..formats import Quant
from ..geometry import Shape


class Quantization(NamedTuple):
    out: Quant
    shape: Shape

    @property
    def planes(self) -> Shape:
        """For a scale per channel: the shape with the axes after the channels' joined into one."""
        after = self.out.channel_axis(self.shape) + 1
        return (*self.shape[:after], math.prod(self.shape[after:]))


class Requantization(NamedTuple):
    source: Quant
    out: Quant


class Dequantization(NamedTuple):
    source: Quant
    shape: Shape
    dtype: Dtype


class Conversion(NamedTuple):
    dtype: Dtype
    policy: str
    shift: int
    position: int  # the fractional bits of a fixed-point side, or 0


class Part(NamedTuple):
    """The parameters of an input whose quantization is not the output's. One that is just copied has None instead."""

    source: Quant
    out: Quant
