"""One call's work, as the loop sees it."""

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

_WORTH_THREADS = 1 << 19  # elements

Operands: TypeAlias = tuple[Value, ...]
Load: TypeAlias = Callable[..., Operands]  # (block, *inputs)


class FloatSums(NamedTuple):
    """A quicker load of a layer's sums, which leaves them in the float32 that they were added in."""

    load: Load
    largest: int  # magnitude that one can have. They are exact if that is at most 2**24.


class Job(NamedTuple):
    """A kernel, and how to load its operands for any block of the output."""

    kernel: Kernel
    load: Load
    inputs: tuple[Array, ...]  # others of the same shapes may take their place
    shape: Shape
    dtype: Dtype
    grid: Shape  # the output as the kernel sees it: permuted by `axes`, or reshaped. Its last axis is a row.
    axes: Shape | None = None
    block: Shape | None = None  # if loading gathers more than an element per output
    threaded: bool = True  # False where BLAS brings its own threads
    bias: Array | None = None  # one for each column, added to the first operand
    loaded_types: tuple[Dtype, ...] = ()  # if all that is loaded are arrays; then a table may stand in for a loop
    loaded_ranges: tuple[range, ...] = ()  # or if two integers are loaded that take few values; then one may too
    elementwise: bool = False  # each output comes from the inputs at its own place
    store: Callable[..., None] | None = None  # (block, out, *inputs): stores a block without the kernel's loops
    float_sums: FloatSums | None = None
    first_pass: Callable[..., tuple[Array, ...]] | None = None  # from `inputs` to those that `load` takes

    def started(self) -> "Job":
        """The job after its first pass, ready to load."""
        return self._replace(inputs=self.first_pass(*self.inputs), first_pass=None) if self.first_pass else self

    def checked_size(self) -> int:
        size = math.prod(self.shape)
        if size > MAX_ELEMENTS or (size == 0 and max(self.shape) > MAX_ELEMENTS):
            raise bad_value("the output's shape", self.shape, f"at most {MAX_ELEMENTS:,} elements")
        return size

    @property
    def is_shared(self) -> bool:
        """Whether threads share its blocks. Element-wise work is quick, so only much of it is worth waking them."""
        return self.threaded and (not self.elementwise or math.prod(self.shape) >= _WORTH_THREADS)

    def extents(self) -> Shape:
        """The shape of one block."""
        if self.block:
            return self.block
        size = math.prod(self.shape)
        elements = blocks.block_elements(size) if self.is_shared else min(current_tuning().block, size)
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


def by_rows(kernel: Kernel, dtype: Dtype, source: Dtype, shape: Shape, *inputs: Array) -> Job:
    """An element-wise job with a leftover in each row. The inputs are read as `source`, and broadcast to `shape`."""
    grid = shape or (1,)

    def load(block: Block, *inputs: Array) -> Operands:
        parts = [x[block] if x.shape == grid else blocks.part(x if x.ndim else x[None], block) for x in inputs]
        return tuple([part.astype(source, copy=False) for part in parts])

    return Job(kernel, load, inputs, shape, dtype, grid, loaded_types=(source,) * len(inputs), elementwise=True)


def as_one_row(kernel: Kernel, dtype: Dtype, source: Dtype, shape: Shape, *inputs: Array) -> Job:
    """An element-wise job whose only leftover is at the very end. The inputs are read as `source`, and are whole."""

    def load(block: Block, *inputs: Array) -> Operands:
        return tuple([blocks.flat_part(x, block[0].start, block[0].stop).astype(source, copy=False) for x in inputs])

    return Job(
        kernel, load, inputs, shape, dtype, (math.prod(shape),), loaded_types=(source,) * len(inputs), elementwise=True
    )


def on_image(kernel: Kernel, load: Load, x: Array, nhwc: Shape, dtype: Dtype, layout: str, block: Shape) -> Job:
    """A job whose output has the shape `nhwc`, in the order of `layout`. Its blocks are indexed as NHWC."""
    return Job(kernel, load, (x,), in_layout(nhwc, layout), dtype, nhwc, TO_NHWC[layout], block)


def loading_by(store: Callable[..., None], dtype: Dtype) -> Load:
    """The load of a job that has `store`, for a trace or a probe."""

    def load(block: Block, *inputs: Array) -> Operands:
        store(block, out := np.empty(blocks.shape_of(block), dtype), *inputs)
        return (out,)

    return load
