"""Cutting an output into blocks that fit the cache, and reading the input that a block needs.

A *grid* is the shape of an output as its kernel sees it. A *block* is a slice along each axis of the grid, and its
*extents* are its lengths along those axes.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import TypeAlias, TypeVar

import numpy as np

from ..checks import Array, Value
from ..geometry import Shape
from .workers import current_tuning
from .workspace import Workspace

Block: TypeAlias = tuple[slice, ...]
V = TypeVar("V", bound=Value)

MAX_GATHERED = 1 << 20  # elements that one block may gather from its inputs
_WORTH_SHARING = 160_000  # elements from which an output is cut in two for the sake of a second thread
_MANY_ROWS = 128  # from which joining rows saves more time than it takes
_LONG_ROW = 8192  # NumPy copies shorter rows into a buffer before it broadcasts along them, which is slow


def even_part(length: int, most: int) -> int:
    """The size of the fewest equal parts of `length` that are no larger than `most`."""
    return -(-length // -(-length // most)) if length else 1


@lru_cache(maxsize=256)
def extents(grid: Shape, elements: int) -> Shape:
    """The shape of a block of at most so many elements. Inner axes stay whole as long as they can."""
    lengths: list[int] = []
    for length in reversed(grid):
        # The number of short rows is a multiple of what `with_long_rows` can join into one.
        joinable = 1 << (_LONG_ROW // max(grid[-1], 1)).bit_length()
        unit = joinable if len(lengths) == 1 and length > elements >= 8 * joinable else 1
        lengths.append(unit * even_part(-(-length // unit), max(elements // unit, 1)))
        elements = elements // length if length else 0
    return tuple(reversed(lengths))


def block_elements(size: int) -> int:
    """How many elements of an output of this size go into one block.

    An output that would fit one block, but is not small, is cut roughly in half, so that two threads can share it. The
    cut does not depend on the number of threads, and so neither does the order of any float sum.
    """
    return min(current_tuning().block, size if size < _WORTH_SHARING else -(-size * 9 // 16))


def extents_within(grid: Shape, gathered: Callable[[Shape], int], halved: bool = True) -> Shape:
    """The shape of the largest block that reads at most MAX_GATHERED input elements, as `gathered` counts them.

    Work that is cheap, or that BLAS shares among its own threads, gains nothing from being `halved` for two threads.
    """
    elements = block_elements(math.prod(grid)) if halved else min(current_tuning().block, math.prod(grid))
    block = extents(grid, elements)
    while elements > 1 and gathered(block) > MAX_GATHERED:
        elements //= 2
        block = extents(grid, elements)
    return block


@lru_cache(maxsize=256)
def whole(grid: Shape) -> Block:
    """The block that covers all of a grid."""
    return tuple([slice(0, length) for length in grid])


def cut(grid: Shape, block: Shape) -> list[Block]:
    """All the blocks of this shape that cover a grid. Those at its far edges may be smaller."""
    if block == grid and 0 not in grid:
        return [whole(grid)]
    pieces = [[slice(i, min(i + size, n)) for i in range(0, n, size)] for n, size in zip(grid, block, strict=True)]
    return list(product(*pieces))


def containing(index: Shape, block: Shape, grid: Shape) -> Block:
    """The block of `cut(grid, block)` that holds `index`."""
    return tuple(slice(i - i % n, min(i - i % n + n, length)) for i, n, length in zip(index, block, grid, strict=True))


def shape_of(block: Block) -> Shape:
    return tuple([piece.stop - piece.start for piece in block])


def part(operand: V, block: Block) -> V | Array:
    """The part of an operand that a block reads, where the operand broadcasts against the grid. It may be a number."""
    if not isinstance(operand, np.ndarray):
        return operand
    if operand.ndim == 1:
        return operand if operand.size == 1 else operand[block[-1]]
    pieces = zip(operand.shape, block[len(block) - operand.ndim :], strict=True)
    return operand[tuple([slice(None) if length == 1 else piece for length, piece in pieces])]


def flat_part(work: Workspace, x: Array, start: int, stop: int) -> Array:
    """`x.ravel()[start:stop]`, without copying the whole of a strided array."""
    if x.flags.c_contiguous or x.ndim == 1:
        return x.reshape(-1)[start:stop]
    inner = x[0].size
    first, last = start // inner, -(-stop // inner)
    if inner <= stop - start:
        return work.reshaped(x[first:last], (-1,))[start - first * inner : stop - first * inner]
    ranges = [(x[i], max(start - i * inner, 0), min(stop - i * inner, inner)) for i in range(first, last)]
    pieces = [flat_part(work, *each) for each in ranges]
    work.do(np.concatenate, pieces, 0, result := work.empty((stop - start,), x.dtype))
    return result


@lru_cache(maxsize=256)
def rows_to_join(rows: int, width: int) -> int:
    """How many rows to treat as one: the least divisor of `rows` that makes a long row, or else all of them."""
    small = [k for k in range(1, math.isqrt(rows) + 1) if rows % k == 0]
    return min([k for k in small + [rows // k for k in small] if k * width >= _LONG_ROW], default=rows)


def with_long_rows(work: Workspace, out: Array, operands: Sequence[Value]) -> tuple[Array, Sequence[Value]]:
    """An output and its operands, with short rows joined into long ones, if some operand has one value per column.

    Such an operand is repeated to match. Where the rows cannot be joined, or it would not help, nothing changes.
    """
    width = out.shape[-1]
    if out.size < _MANY_ROWS * width or width >= _LONG_ROW or not out.flags.c_contiguous:
        return out, operands
    arrays = [operand for operand in operands if isinstance(operand, np.ndarray)]
    whole_ones = sum(array.shape == out.shape and array.flags.c_contiguous for array in arrays)
    single_rows = sum(array.shape[-1:] == (width,) == (array.size,) for array in arrays)
    if not single_rows or whole_ones + single_rows < len(arrays):
        return out, operands
    joined = rows_to_join(out.size // width, width)

    def lengthened(array: Array) -> Array:
        return work.repeated(array.reshape(width), joined) if array.size == width else array.reshape(-1, joined * width)

    return lengthened(out), [lengthened(each) if isinstance(each, np.ndarray) else each for each in operands]
