"""Where a resize reads its input. The runtimes agree on the formulas, and differ in how they round them."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from .checks import Array
from .kernel import Kernel


class Stretch(NamedTuple):
    """One axis of a resize: `length` input pixels become so many `outputs`."""

    length: int
    outputs: int
    align_corners: bool
    half_pixel: bool

    @property
    def spans(self) -> tuple[int, int]:
        """(inputs, outputs): a stretch of so many input pixels becomes one of so many output pixels."""
        ends = int(self.align_corners and self.outputs > 1)
        return self.length - ends, self.outputs - ends

    @property
    def ratio(self) -> np.float32:
        """Input pixels for each output pixel."""
        inputs, outputs = self.spans
        return np.float32(inputs) / np.float32(outputs)

    @property
    def centre(self) -> np.float32:
        """Where a pixel's value lies, from the pixel's start."""
        return np.float32(0.5 if self.half_pixel else 0)

    def exact_centre(self, output: int) -> Fraction:
        """Where an output pixel's value lies, in input pixels from the image's start."""
        return (output + Fraction(self.half_pixel, 2)) * Fraction(*self.spans)


class Taps(NamedTuple):
    """What some outputs read along one axis. The engine moves an index that is outside the image to its edge."""

    indices: tuple[Array, ...]  # of one input pixel, or of two neighbours
    fraction: Array | None = None  # the second neighbour's weight


Sampler: TypeAlias = Callable[[Stretch, Array], Taps]  # from the int32 indices of the outputs


@dataclass(frozen=True, eq=False, kw_only=True)
class ResizeKernel(Kernel):
    """The kernel of a resize. Its loops take the nearest pixel, or four pixels and two fractions.

    Those are (top left, top right, bottom left, bottom right, dy, dx).
    dy and dx are the fractions of the row's and the column's taps.
    """

    taps: Sampler
    # If every loop only blends the four stored values and rounds the blend, the engine has shortcuts for it. This is
    # then the fraction that stands for a whole pixel, in the type of the fractions.
    whole_weight: np.float32 | np.int32 | None = None
    # False if the loops blend real values and quantize the blend again, so that even a simple one may be a little off.
    blends_exactly: bool = True
