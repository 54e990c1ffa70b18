"""What a target gives the engine: the arithmetic of one row of output."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from . import neon, scalar
from .checks import Array, Value

Loop: TypeAlias = Callable[..., Array]  # element-wise, from the loaded operands and then the kernel's constants
Bounds: TypeAlias = tuple[float, float] | None  # the lowest and highest result; None for the type's own range

LANES = 16


class Span(NamedTuple):
    """The columns of a row that one loop computes."""

    loop: Loop
    lanes: int
    first: int
    end: int


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    source: str  # a citation of the runtime's code that it mirrors, as "file: function"
    body: Loop  # whole vectors
    leftover: Loop | None = None  # the last width % lanes elements; None if the body also takes a partial vector
    lanes: int = LANES  # 1 for scalar code and OpenCL, where no element differs from another
    half: Loop | None = None  # one vector of lanes / 2 between the two
    lane_axis: int = -1  # another axis only for a kernel without a leftover loop
    # Parameters that may have a value for each channel. A loop gets those of its own elements, in this order.
    constants: Mapping[str, Value] = field(default_factory=dict)
    # The numbers that the loops were built with, as a C kernel would be given them: multipliers, shifts, folded
    # offsets and tables. `acl.kernel_parameters` reports these and the constants.
    parameters: Mapping[str, Value] = field(default_factory=dict)
    monotonic: bool = False  # no result is lower than that of a lower int32, or none is higher

    def spans(self, width: int) -> list[Span]:
        """The loops along a row, from left to right."""
        if self.leftover is None:
            return [Span(self.body, self.lanes, 0, width)]
        end = width - width % self.lanes
        spans = [Span(self.body, self.lanes, 0, end)]
        if self.half is not None:
            spans.append(Span(self.half, self.lanes // 2, end, width - width % (self.lanes // 2)))
        return [*spans, Span(self.leftover, 1, spans[-1].end, width)]

    def all_scalar(self) -> "Kernel":
        """The leftover loop's arithmetic for every element."""
        return replace(self, body=self.leftover or self.body, leftover=None, half=None, lanes=1)

    def with_each_loop(self, change: Callable[[Loop], Loop]) -> "Kernel":
        leftover, half = (loop and change(loop) for loop in (self.leftover, self.half))
        return replace(self, body=change(self.body), leftover=leftover, half=half)

    def clamped(self, low: float, high: float) -> "Kernel":
        """With a clamp after each loop, as a fused activation is."""

        def then(clamp: Loop, loop: Loop) -> Loop:
            return lambda *operands: clamp(loop(*operands), low, high)

        return replace(
            self,
            body=then(neon.vclamp if self.lanes > 1 else scalar.clamp, self.body),
            leftover=self.leftover and then(scalar.clamp, self.leftover),
            half=self.half and then(neon.vclamp, self.half),
        )


def unchanged(v: Array) -> Array:
    """The loop of a kernel that stores what it loads."""
    return v


@dataclass(frozen=True, eq=False, kw_only=True)
class MaxPoolKernel(Kernel):
    larger: np.ufunc  # of two values: np.maximum passes a NaN on, and np.fmax skips it


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxKernel(Kernel):
    """Its own loops take (exponential, total): an element's exp(beta * (x - maximum)), and the sum over its row.

    A float sum depends on its order. The whole vectors are added first, and then the rest from left to right.
    """

    exponential: Kernel  # its loops take (x, the row's maximum)
    takes_distance: bool = False  # or else just maximum - x, as an unsigned integer
    term: Loop = unchanged  # what the sum takes of each exponential
    vectors_end: int  # where the scalar part of a row starts
    # "by lane": each lane has a running sum, and `add_lanes` adds those. "by vector": one vector after another, each
    # summed from left to right. "any": for integers, and for floats that have a tolerance.
    order: Literal["by lane", "by vector", "any"]
    add_lanes: Loop | None = None
