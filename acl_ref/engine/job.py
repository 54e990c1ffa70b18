"""One call's work, as the loop sees it: a kernel, and a way to load its operands for any block of the output."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..checks import MAX_ELEMENTS, Array, Dtype, Value
from ..errors import bad_value
from ..geometry import TO_NHWC, Shape, in_layout
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .workers import current_tuning
from .workspace import Recordable, Workspace

_WORTH_THREADS = 1 << 19  # elements of an element-wise job
_PRODUCTS_WORTH_THREADS = 1 << 26  # about a millisecond of work
_STAGE_COST = 50  # an output stage takes as long for each output as so many products

Operands: TypeAlias = tuple[Value, ...]
Load: TypeAlias = Callable[..., Operands]  # takes (block, *inputs). A `Recordable` one replays faster.
Store: TypeAlias = Callable[..., None]  # takes (workspace, block, out, *inputs), and fills `out`
FloatSums: TypeAlias = Callable[..., Array]  # takes (workspace, block, *inputs), and gives the block's sums


class Job(NamedTuple):
    """A kernel, and how to load its operands for any block of the output."""

    kernel: Kernel
    load: Load
    inputs: tuple[Array, ...]  # other arrays of the same shapes and types may take their place
    shape: Shape  # of the output
    dtype: Dtype  # of the output
    grid: Shape  # the output as the kernel sees it: permuted by `axes`, or reshaped. Its last axis is a row.
    axes: Shape | None = None
    block: Shape | None = None  # the shape of a block, if loading reads more than one element for each output
    threaded: bool = True  # False where BLAS brings its own threads, or where there is too little to share
    depth: int = 0  # for a job that runs on BLAS, how many products go into each sum
    bias: Array | None = None  # one value for each column, which is added to the first operand
    elementwise: bool = False  # each output comes from the inputs at its own place
    store: Store | None = None  # fills a block of the output, in place of `load` and the kernel's loops
    first_pass: Callable[..., tuple[Array, ...]] | None = None  # turns `inputs` into the arrays that `load` takes

    # The rest only tells the engine which shortcuts it may take.
    loaded_types: tuple[Dtype, ...] = ()  # the type of each operand, if all are arrays
    loaded_ranges: tuple[range, ...] = ()  # the values that each operand can take, if there are two small integers
    # For a layer whose sums are sure to be exact in float32: a quicker load, which leaves them in that type. Its input
    # may be *centred*, which means float32 with the zero point already subtracted.
    float_sums: FloatSums | None = None
    quicker: Callable[["Job"], "Job"] | None = None  # an operator's own shortcut: gives a job with the same results

    def started(self) -> "Job":
        """The job after its first pass, ready to load."""
        return self._replace(inputs=self.first_pass(*self.inputs), first_pass=None) if self.first_pass else self

    def checked_size(self) -> int:
        """The number of output elements. Raises a BadValueError if there are too many."""
        size = math.prod(self.shape)
        if size > MAX_ELEMENTS or (size == 0 and max(self.shape) > MAX_ELEMENTS):
            raise bad_value("the output's shape", self.shape, f"at most {MAX_ELEMENTS:,} elements")
        return size

    @property
    def is_shared(self) -> bool:
        """Whether threads share its blocks. Element-wise work is quick, so only a lot of it is worth waking them."""
        return self.threaded and (not self.elementwise or math.prod(self.shape) >= _WORTH_THREADS)

    def without_blas_threads(self) -> "Job":
        """The job for when BLAS is held to one thread. If it is heavy enough, our own threads then share its blocks."""
        threads, block = current_tuning().threads, list(self.extents())
        if (
            not self.depth
            or threads == 1
            or math.prod(self.shape) * (self.depth + _STAGE_COST) < _PRODUCTS_WORTH_THREADS
        ):
            return self
        if tuple(block) == self.grid and self.dtype.kind != "f":  # a float sum could change with its block
            # Each thread takes a part of the larger factor: some of the weights, or else some of the input.
            has_more_weights = block[-1] > math.prod(block[:-1])
            axis = -1 if has_more_weights else next(axis for axis, length in enumerate(block) if length > 1)
            block[axis] = -(-block[axis] // threads)
        return self._replace(threaded=True, block=tuple(block))

    def extents(self) -> Shape:
        """The shape of one block."""
        if self.block:
            return self.block
        size = math.prod(self.shape)
        elements = blocks.block_elements(size) if self.is_shared else min(current_tuning().block, size)
        return self.grid if elements == size else blocks.extents(self.grid, elements)

    def on_grid(self, output: Array) -> Array:
        """A view of an array of the output's shape, indexed like the grid."""
        if self.axes is not None:
            return output.transpose(self.axes)
        return output if self.grid == self.shape else output.reshape(self.grid)

    def grid_index(self, index: Shape) -> Shape:
        """Where an element of the output lies in the grid."""
        if self.axes is not None:
            return tuple(index[axis] for axis in self.axes)
        flat = np.ravel_multi_index(index, self.shape) if index else 0
        return tuple(map(int, np.unravel_index(flat, self.grid)))


def by_rows(kernel: Kernel, dtype: Dtype, source: Dtype, shape: Shape, *inputs: Array) -> Job:
    """An element-wise job in which each row ends with the kernel's leftover loop.

    The inputs are read as the type `source`, and broadcast to `shape`. The output has the type `dtype`.
    """
    grid = shape or (1,)

    def load(work: Workspace, block: Block, *inputs: Array) -> Operands:
        parts = [x[block] if x.shape == grid else blocks.part(x if x.ndim else x[None], block) for x in inputs]
        return tuple([work.converted(part, source) for part in parts])

    types = (source,) * len(inputs)
    return Job(kernel, Recordable(load), inputs, shape, dtype, grid, elementwise=True, loaded_types=types)


def as_one_row(kernel: Kernel, dtype: Dtype, source: Dtype, shape: Shape, *inputs: Array) -> Job:
    """An element-wise job that treats the whole tensor as one row, so that the leftover loop runs only at its end.

    The inputs are read as the type `source`, and all have `shape`. The output has the type `dtype`.
    """

    def load(work: Workspace, block: Block, *inputs: Array) -> Operands:
        start, stop = block[0].start, block[0].stop
        return tuple([work.converted(blocks.flat_part(work, x, start, stop), source) for x in inputs])

    grid, types = (math.prod(shape),), (source,) * len(inputs)
    return Job(kernel, Recordable(load), inputs, shape, dtype, grid, elementwise=True, loaded_types=types)


def on_image(kernel: Kernel, load: Load, x: Array, nhwc: Shape, dtype: Dtype, layout: str, block: Shape) -> Job:
    """A job whose output is an image of the shape `nhwc`, with its axes in the order of `layout`.

    Its grid and blocks are indexed as NHWC in either layout.
    """
    return Job(kernel, load, (x,), in_layout(nhwc, layout), dtype, nhwc, TO_NHWC[layout], block)


def loading_by(store: Store, dtype: Dtype) -> Load:
    """A load that gives what `store` would store. A job that only moves data needs one for traces and diagnosis."""

    def load(work: Workspace, block: Block, *inputs: Array) -> Operands:
        store(work, block, out := work.empty(blocks.shape_of(block), dtype), *inputs)
        return (out,)

    return Recordable(load)
