"""Matrix products and fully connected layers, up to their sums."""

import math
from functools import lru_cache, partial

from ..checks import INT32, Array, Dtype
from ..geometry import Shape
from ..kernel import Kernel
from . import blocks
from .blocks import Block
from .job import Job, Operands
from .products import MAX_DEPTH, Factor, Product, dot, float_dot, has_float_sums
from .weights import Weights
from .workers import current_tuning
from .workspace import DIRECT, Workspace

_BLOCK_ROWS = 512
_MAX_FLATTENED = 1 << 23  # bytes of a strided batch that one block may copy


@lru_cache(maxsize=256)
def _matrix_extents(grid: Shape, depth: int, elements: int) -> Shape:
    """The shape of a block. It is near a square, so that converting the factors costs little beside the product."""
    most = blocks.MAX_GATHERED // max(min(depth, MAX_DEPTH), 1)
    rows = min(grid[-2], _BLOCK_ROWS) if len(grid) > 1 else 1
    columns = blocks.even_part(grid[-1], max(min(elements // max(rows, 1), most), 1))
    return (*blocks.extents(grid[:-1], min(elements // columns, most)), columns)


def matmul(kernel: Kernel, a: Factor, b: Factor, shape: Shape) -> Job:
    """The job of a product of two stacks of matrices, whose int32 result has `shape`."""

    def factors(block: Block, left: Array, right: Array) -> tuple[Factor, Factor]:
        if block is not blocks.whole(shape):
            left = blocks.part(left, (*block[:-1], slice(None)))
            right = blocks.part(right, (*block[:-2], slice(None), block[-1]))
        return a.holding(left), b.holding(right)

    def load(block: Block, left: Array, right: Array) -> Operands:
        return (dot(*factors(block, left, right)),)

    def float_sums(work: Workspace, block: Block, left: Array, right: Array) -> Array:
        return float_dot(work, *factors(block, left, right))

    depth = a.stored.shape[-1]
    *batches, rows, columns = _matrix_extents(shape, depth, current_tuning().block)
    if b.stored.ndim > 2:  # each batch has a right-hand factor of its own to convert
        per_batch = max(rows, columns) * max(min(depth, MAX_DEPTH), 1)
        batches = list(blocks.extents(shape[:-2], min(math.prod(batches), blocks.MAX_GATHERED // per_batch)))
    job = Job(kernel, load, (a.stored, b.stored), shape, INT32, shape, block=(*batches, rows, columns), threaded=False)
    is_exact = depth <= MAX_DEPTH and has_float_sums(a, b, depth)
    return job._replace(float_sums=float_sums, loaded_types=(INT32,)) if is_exact else job


def fully_connected(x: Factor, weights: Weights, shape: Shape, kernel: Kernel, dtype: Dtype) -> Job:
    """The job of a fully connected layer. The axes of `x` after those that it shares with `shape` form one row."""
    depth, count = weights.stored.shape[1], math.prod(shape[:-1])
    columns = weights.columns("matrix", reused=count > _BLOCK_ROWS)
    is_flattened = x.stored.ndim > len(shape)

    def sums(work: Workspace, block: Block, batch: Array, product: Product) -> Array:
        rows, leading = batch[block[:-1]], blocks.shape_of(block[:-1])
        if is_flattened or rows.flags.c_contiguous or rows.ndim == 1:
            rows = work.reshaped(rows, (math.prod(leading), depth))
        return work.reshaped(product(x.holding(rows), columns.of(block[-1])), (*leading, -1))

    def load(block: Block, batch: Array) -> Operands:
        return (sums(DIRECT, block, batch, dot),)

    def float_sums(work: Workspace, block: Block, batch: Array) -> Array:
        return sums(work, block, batch, partial(float_dot, work))

    rows, width = _matrix_extents((count, shape[-1]), depth, current_tuning().block)
    if is_flattened and not x.stored.flags.c_contiguous:
        rows = min(rows, _MAX_FLATTENED // max(depth * x.stored.itemsize, 1))
    block = (*blocks.extents(shape[:-1], rows), width)
    job = Job(kernel, load, (x.stored,), shape, dtype, shape, block=block, threaded=False, depth=depth)
    return job._replace(float_sums=float_sums) if has_float_sums(x, columns.every, depth) else job
