"""Cutting an output into blocks that fit the cache, and reading the input that a block needs."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import TypeAlias, TypeVar

import numpy as np

from ..checks import Array, Dtype, Value
from ..geometry import Shape
from .workers import current_tuning

Block: TypeAlias = tuple[slice, ...]
V = TypeVar("V", bound=Value)

MAX_GATHERED = 1 << 20  # elements that one block may gather from its inputs
_WORTH_SHARING = 160_000  # elements
_MANY_ROWS = 128
_LONG_ROW = 8192  # NumPy copies shorter rows into a buffer before it broadcasts along them


def even_part(length: int, most: int) -> int:
    """The size of the fewest equal parts of `length` that are no larger than `most`."""
    return -(-length // -(-length // most)) if length else 1


@lru_cache(maxsize=256)
def extents(grid: Shape, elements: int) -> Shape:
    """The shape of a block of at most so many elements. Inner axes stay whole as long as they can."""
    lengths: list[int] = []
    for length in reversed(grid):
        # Short rows come in multiples of what `with_long_rows` can join.
        joinable = 1 << (_LONG_ROW // max(grid[-1], 1)).bit_length()
        unit = joinable if len(lengths) == 1 and length > elements >= 8 * joinable else 1
        lengths.append(unit * even_part(-(-length // unit), max(elements // unit, 1)))
        elements = elements // length if length else 0
    return tuple(reversed(lengths))


def block_elements(size: int) -> int:
    """How much of an output one block takes. A middling one is halved for two threads, however many there are."""
    return min(current_tuning().block, size if size < _WORTH_SHARING else -(-size * 9 // 16))


def extents_within(grid: Shape, gathered: Callable[[Shape], int], halved: bool = True) -> Shape:
    """The largest block, found by halving, for which `gathered` counts at most MAX_GATHERED input elements.

    Work that is cheap, or that BLAS shares out itself, gains nothing from being `halved` for two threads.
    """
    elements = block_elements(math.prod(grid)) if halved else min(current_tuning().block, math.prod(grid))
    block = extents(grid, elements)
    while elements > 1 and gathered(block) > MAX_GATHERED:
        elements //= 2
        block = extents(grid, elements)
    return block


@lru_cache(maxsize=256)
def whole(grid: Shape) -> Block:
    return tuple([slice(0, length) for length in grid])


def cut(grid: Shape, block: Shape) -> list[Block]:
    pieces = [[slice(i, min(i + step, n)) for i in range(0, n, step)] for n, step in zip(grid, block, strict=True)]
    return list(product(*pieces))


def containing(index: Shape, block: Shape, grid: Shape) -> Block:
    """The one of `cut(grid, block)` that holds `index`."""
    return tuple(slice(i - i % n, min(i - i % n + n, length)) for i, n, length in zip(index, block, grid, strict=True))


def shape_of(block: Block) -> Shape:
    return tuple([piece.stop - piece.start for piece in block])


def part(operand: V, block: Block) -> V | Array:
    """What an operand that broadcasts against the grid gives to `block`."""
    if not isinstance(operand, np.ndarray):
        return operand
    if operand.ndim == 1:
        return operand if operand.size == 1 else operand[block[-1]]
    pieces = zip(operand.shape, block[len(block) - operand.ndim :], strict=True)
    return operand[tuple([slice(None) if length == 1 else piece for length, piece in pieces])]


def flat_part(x: Array, start: int, stop: int) -> Array:
    """`x.ravel()[start:stop]`, without copying the whole of a strided array."""
    if stop - start == x.size:
        return x.ravel()
    if x.flags.c_contiguous or x.ndim == 1:
        return x.reshape(-1)[start:stop]
    inner = x[0].size
    first, last = start // inner, -(-stop // inner)
    if inner <= stop - start:
        return x[first:last].reshape(-1)[start - first * inner : stop - first * inner]
    ranges = [(x[i], max(start - i * inner, 0), min(stop - i * inner, inner)) for i in range(first, last)]
    return np.concatenate([flat_part(*piece) for piece in ranges])


@lru_cache(maxsize=256)
def _run_type(size: int) -> Dtype:
    return np.dtype((np.void, size))


def copy_runs(destination: Array, source: Array) -> None:
    """destination[...] = source. NumPy copies a short last axis much faster as one opaque element."""
    if (
        source.size > 2048
        and source.dtype == destination.dtype
        and source.strides[-1] == source.itemsize == destination.strides[-1]
    ):
        run = _run_type(source.shape[-1] * source.itemsize)
        destination, source = destination.view(run), source.view(run)
    destination[...] = source


def contiguous(array: Array) -> Array:
    """`np.ascontiguousarray`, by `copy_runs`."""
    if array.flags.c_contiguous:
        return array
    copy_runs(copy := np.empty(array.shape, array.dtype), array)
    return copy


def repeated(row: Array, times: int) -> Array:
    """`np.tile` of a vector, at the speed of memcpy."""
    return np.frombuffer(row.tobytes() * times, row.dtype)


@lru_cache(maxsize=256)
def rows_to_join(rows: int, width: int) -> int:
    """How many rows to take as one: a divisor of `rows` that makes it long, or else all."""
    small = [k for k in range(1, math.isqrt(rows) + 1) if rows % k == 0]
    return min([k for k in small + [rows // k for k in small] if k * width >= _LONG_ROW], default=rows)


def with_long_rows(operands: Sequence[Value]) -> Sequence[Value]:
    """The same elements with short rows joined, and per-column operands repeated to match."""
    first = np.asarray(operands[0])
    if first.ndim < 2:
        return operands
    width = first.shape[-1]
    if first.size < _MANY_ROWS * width or width >= _LONG_ROW:
        return operands
    if {v.flags.c_contiguous and v.shape for v in operands if type(v) is np.ndarray} != {first.shape, (width,)}:
        return operands
    joined = rows_to_join(first.size // width, width)
    return [
        v if type(v) is not np.ndarray else repeated(v, joined) if v.ndim == 1 else v.reshape(-1, joined * width)
        for v in operands
    ]
