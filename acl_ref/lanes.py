"""The one loop. Every operator's output comes from here: block by block, whole vectors first, then the leftover."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import blocks, workers
from .blocks import Block
from .checks import MAX_ELEMENTS, Array, Dtype
from .errors import bad_value
from .geometry import Shape
from .steps import step

Loop: TypeAlias = Callable[..., Array]

LANES = 16
_SMALL = 4096  # elements below which arranging a block costs more than it saves
_MANY_BUFFERS = 1 << 17  # elements
_BUFFER = 512  # NumPy copies shorter rows into a buffer before it computes on them, and by default even rows of 8,000


class Kernel(NamedTuple):
    """The arithmetic of one row of output."""

    name: str
    body: Loop  # whole vectors
    leftover: Loop | None = None  # the last width % lanes elements; None if the body also handles a partial vector
    lanes: int = LANES  # 1 for scalar code and OpenCL, where no element differs from another
    half: Loop | None = None  # one vector of lanes / 2 between the two
    lane_axis: int = -1  # another axis only for a kernel without a leftover loop
    loops_agree: bool = False  # they give the same for every input, so the body may finish a row that it starts
    stores: bool = False  # the loops take `out` after their operands, which saves copying the result

    def all_scalar(self) -> "Kernel":
        """The leftover loop's arithmetic for every element."""
        return Kernel(self.name, self.leftover or self.body, lanes=1, stores=self.stores)

    def with_each_loop(self, change: Callable[[Loop], Loop]) -> "Kernel":
        body = change(self.body)
        leftover = body if self.leftover is self.body else self.leftover and change(self.leftover)
        return self._replace(body=body, leftover=leftover, half=self.half and change(self.half))

    def loops(self, width: int) -> list[tuple[Loop, int, int, int]]:
        """(loop, its lanes, first column, end) for each loop along a row."""
        if self.leftover is None:
            return [(self.body, self.lanes, 0, width)]
        vectors_end = width - width % self.lanes
        if self.half is None:
            return [(self.body, self.lanes, 0, vectors_end), (self.leftover, 1, vectors_end, width)]
        half_end = width - width % (self.lanes // 2)
        half = (self.half, self.lanes // 2, vectors_end, half_end)
        return [(self.body, self.lanes, 0, vectors_end), half, (self.leftover, 1, half_end, width)]


class Job(NamedTuple):
    """One call's work: a kernel, and the operands that it needs for any block of the output."""

    kernel: Kernel
    load: Callable[[Block], tuple[Any, ...]]
    shape: Shape
    dtype: Dtype
    grid: Shape  # the output as the kernel sees it: permuted by `axes`, or flat
    axes: Shape | None = None
    block: Shape | None = None  # if loading gathers more than an element per output
    threaded: bool = True  # False where BLAS brings its own threads

    def checked_size(self) -> int:
        size = math.prod(self.shape)
        if size > MAX_ELEMENTS or (size == 0 and max(self.shape) > MAX_ELEMENTS):
            raise bad_value("the output's shape", self.shape, f"at most {MAX_ELEMENTS:,} elements")
        return size

    def extents(self, size: int) -> Shape:
        if self.block:
            return self.block
        elements = blocks.block_elements(size)
        return self.grid if elements == size else blocks.extents(self.grid, elements)

    def on_grid(self, output: Array) -> Array:
        if self.axes is not None:
            return output.transpose(self.axes)
        return output if self.grid == self.shape else output.reshape(self.grid)

    def grid_index(self, index: Shape) -> Shape:
        if self.axes is not None:
            return tuple(index[axis] for axis in self.axes)
        flat = np.ravel_multi_index(index, self.shape) if index else 0
        return tuple(map(int, np.unravel_index(flat, self.grid)))


def _apply(kernel: Kernel, loop: Loop, operands: Sequence[Any], out: Array) -> None:
    if out.size > _SMALL:
        *operands, out = blocks.with_long_rows((*operands, out))
    result = loop(*operands, out) if kernel.stores else loop(*operands)
    if result is not out:
        out[...] = result


def fill(job: Job, block: Block, out: Array) -> None:
    """Compute one block of the output into `out`."""
    kernel, operands = job.kernel, job.load(block)
    if kernel.leftover is None or kernel.leftover is kernel.body:
        _apply(kernel, kernel.body, operands, out)
        return
    start, stop = block[-1].start, block[-1].stop
    for loop, _, first, end in kernel.loops(job.grid[-1]):
        # Each loop runs to the block's edge and the next overwrites its share: contiguous rows are faster than views.
        if first <= start < end:
            _apply(kernel, loop, operands, out)
        elif start < first < end and first < stop and not kernel.loops_agree:
            skip = first - start
            tails = [v[..., skip:] if type(v) is np.ndarray and v.shape[-1] > 1 else v for v in operands]
            _apply(kernel, loop, tails, out[..., skip:])


@step
def run(job: Job) -> Array:
    size = job.checked_size()
    if size > _SMALL:
        workers.keep_freed_blocks()
    if size >= _MANY_BUFFERS and job.dtype.kind != "f":  # it could reorder a float sum, which a trace must repeat
        np.setbufsize(_BUFFER)  # until the operator's `np.errstate` ends
    output = np.empty(job.shape, job.dtype)
    if size == 0:
        return output
    out = job.on_grid(output)
    block = job.extents(size)
    if block == job.grid:
        fill(job, blocks.whole(job.grid), out)
    else:
        threads = workers.current_tuning().threads if job.threaded else 1
        workers.for_each(lambda piece: fill(job, piece, out[piece]), blocks.cut(job.grid, block), threads)
    return output


def elementwise(kernel: Kernel, dtype: Dtype, x: Array, source: Dtype, *others: Any) -> Job:
    """A job on the rows of `x`, read as `source`. The other operands broadcast against it."""
    rows = x if x.ndim else x.reshape(1)

    def load(block: Block) -> tuple[Any, ...]:
        v = rows[block].astype(source, copy=False)
        return (v, *[blocks.part(other, block) for other in others]) if others else (v,)

    return Job(kernel, load, x.shape, dtype, rows.shape)


def as_one_row(kernel: Kernel, dtype: Dtype, source: Dtype, x: Array, other: Array | None = None) -> Job:
    """A job on one input, or two of one shape, whose only leftover is at the very end."""

    def load(block: Block) -> tuple[Any, ...]:
        start, stop = block[0].start, block[0].stop
        v = blocks.flat_part(x, start, stop).astype(source, copy=False)
        return (v,) if other is None else (v, blocks.flat_part(other, start, stop).astype(source, copy=False))

    return Job(kernel, load, x.shape, dtype, (x.size,))
