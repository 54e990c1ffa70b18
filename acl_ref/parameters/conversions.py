"""The parameters of the kernels that convert between types or quantizations."""

import math
from typing import NamedTuple

from ..checks import Dtype
from ..formats import Quant
from ..geometry import Shape


class Quantization(NamedTuple):
    """From floats of `shape` to the quantization `out`."""

    out: Quant
    shape: Shape

    @property
    def planes(self) -> Shape:
        """For a scale for each channel: the shape with all the axes after the channel axis joined into one."""
        after = self.out.channel_axis(self.shape) + 1
        return (*self.shape[:after], math.prod(self.shape[after:]))


class Requantization(NamedTuple):
    """From one quantization to another."""

    source: Quant
    out: Quant


class Dequantization(NamedTuple):
    """From a quantized tensor of `shape` to floats of `dtype`."""

    source: Quant
    shape: Shape
    dtype: Dtype


class Conversion(NamedTuple):
    """A cast to `dtype`, as `depth_convert` does it."""

    dtype: Dtype
    policy: str
    shift: int
    more_fraction_bits: int  # that the output has than the input; 0 unless one of them is QS8 or QS16


class Part(NamedTuple):
    """One input of a concatenation that must be requantized. An input that is only copied has None instead."""

    source: Quant
    out: Quant
