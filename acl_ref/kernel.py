"""What a target gives the engine: the arithmetic of one row of output.

Vector code computes a row with two loops. The *body* takes whole vectors, of one element for each lane. The *leftover*
loop takes the remaining elements one by one, and does not always round as the body does. Here each loop is a function
of whole arrays, and the engine decides which elements go to which.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from . import scalar, simd
from .checks import Array, Value

Loop: TypeAlias = Callable[..., Array]  # takes the loaded operands and then the kernel's constants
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
    """The loops of one runtime's kernel, built for the parameters of one call."""

    name: str
    source: str  # a citation of the runtime's code that it mirrors, as "file: function"
    body: Loop  # whole vectors
    leftover: Loop | None = None  # the last width % lanes elements; None if the body also takes a partial vector
    lanes: int = LANES  # 1 for scalar code and OpenCL, where no element differs from another
    half: Loop | None = None  # takes one vector of half the lanes, between the body and the leftover
    lane_axis: int = -1  # the axis that lanes run along. Only a kernel without a leftover loop may name another.
    # Parameters that may have a value for each channel. A loop gets those of its own elements, in this order.
    constants: Mapping[str, Value] = field(default_factory=dict)
    # The numbers that the loops were built with, as a C kernel would be given them: multipliers, shifts, folded
    # offsets and tables. `acl.kernel_parameters` reports these and the constants.
    parameters: Mapping[str, Value] = field(default_factory=dict)
    # For an output stage: True if its result only ever rises, or only ever falls, as the int32 sum rises. The engine
    # relies on this to replace the stage with a straight line.
    monotonic: bool = False

    def spans(self, width: int) -> list[Span]:
        """Which loop computes which columns of a row of this width, from left to right."""
        if self.leftover is None:
            return [Span(self.body, self.lanes, 0, width)]
        end = width - width % self.lanes
        spans = [Span(self.body, self.lanes, 0, end)]
        if self.half is not None:
            spans.append(Span(self.half, self.lanes // 2, end, width - width % (self.lanes // 2)))
        return [*spans, Span(self.leftover, 1, spans[-1].end, width)]

    def all_scalar(self) -> "Kernel":
        """A kernel that computes every element as this one's leftover loop does."""
        return replace(self, body=self.leftover or self.body, leftover=None, half=None, lanes=1)

    def with_each_loop(self, change: Callable[[Loop], Loop]) -> "Kernel":
        """A kernel with `change(loop)` in the place of each of this one's loops."""
        leftover, half = (loop and change(loop) for loop in (self.leftover, self.half))
        return replace(self, body=change(self.body), leftover=leftover, half=half)

    def clamped(self, low: float, high: float) -> "Kernel":
        """A kernel that clamps each of this one's results, as a fused activation does."""

        def then(clamp: Loop, loop: Loop) -> Loop:
            return lambda *operands: clamp(loop(*operands), low, high)

        return replace(
            self,
            body=then(simd.vclamp if self.lanes > 1 else scalar.clamp, self.body),
            leftover=self.leftover and then(scalar.clamp, self.leftover),
            half=self.half and then(simd.vclamp, self.half),
        )


def unchanged(v: Array) -> Array:
    """The loop of a kernel that stores what it loads."""
    return v


@dataclass(frozen=True, eq=False, kw_only=True)
class MaxPoolKernel(Kernel):
    """The kernel of a max pooling of floats, which also says how the runtime compares them."""

    larger: np.ufunc  # gives the larger of two values: np.maximum passes a NaN on, and np.fmax skips it


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxKernel(Kernel):
    """The kernel of a softmax. Its own loops do the last part, the division.

    They take (exponential, total): an element's exp(beta * (x - maximum)), and the sum of those over its row.
    A float sum depends on its order. The whole vectors are added first, and then the rest from left to right.
    """

    exponential: Kernel  # its loops take (x, the row's maximum)
    takes_distance: bool = False  # if True, they take just maximum - x, as an unsigned integer
    term: Loop = unchanged  # what the sum takes of each exponential
    vectors_end: int  # where the scalar part of a row starts
    # "by lane": each lane has a running sum, and `add_lanes` adds those. "by vector": one vector after another, each
    # summed from left to right. "any": for integers, and for floats that have a tolerance.
    order: Literal["by lane", "by vector", "any"]
    add_lanes: Loop | None = None
