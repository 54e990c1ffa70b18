"""Sums of products, shared by matmul, fully connected layers, convolution and deconvolution."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from .. import blocks, scalar
from ..blocks import Block
from ..checks import Array, Dtype
from ..formats import Quant
from ..geometry import Shape
from ..lanes import Job, Kernel
from ..neon import FLOAT32, INT32
from ..steps import step
from ..workers import MAX_BLOCK, current_tuning
from .output_stage import for_layer
from .quantize import zero_point

EXACT_IN_FLOAT32 = 2**24  # every integer up to here is a float32, so BLAS adds them exactly in any order
MAX_HELD = 1 << 22  # weights that one call keeps as float32
_FLOAT_DEPTH = 1024
_FEW_ROWS = 4


class Factor(NamedTuple):
    """One side of a product: stored values, and the zero point to subtract. Floats have reach 0."""

    raw: Array
    offset: int
    reach: int  # the largest |value - offset| of the type
    held: Array | None = None  # raw - offset as float32, if that is kept

    @staticmethod
    def of(raw: Array, quant: Quant | None, hold: bool = False) -> "Factor":
        offset = 0 if quant is None else zero_point(quant)
        reach = 0 if quant is None else max(quant.data_type.max - offset, offset - quant.data_type.min)
        return Factor(raw, offset, reach, Factor(raw, offset, reach).centred() if hold else None)

    def centred(self, index: Any = ..., dtype: Dtype = FLOAT32) -> Array:
        if self.held is not None and dtype is FLOAT32:
            values: Array = self.held[index]
        elif self.offset:
            values = self.raw[index].astype(dtype)
            values -= self.offset
        else:
            values = self.raw[index].astype(dtype, copy=False)
        return values

    def columns(self, piece: slice) -> "Factor":
        if piece.stop - piece.start == self.raw.shape[-1]:
            return self
        return Factor(
            self.raw[..., piece], self.offset, self.reach, None if self.held is None else self.held[..., piece]
        )


@step
def dot(a: Factor, b: Factor) -> Array:
    """(..., M, K) times (..., K, N). Quantized sums are exact int32, wrapping only where the true sum does not fit."""
    depth = a.raw.shape[-1]
    chunk = blocks.even_part(depth, EXACT_IN_FLOAT32 // (a.reach * b.reach) if a.reach else _FLOAT_DEPTH)
    # A result in the first factor's memory order spares NCHW a transposition.
    order: Any = "F" if a.raw.ndim == 2 == b.raw.ndim and a.raw.strides[0] < a.raw.strides[1] else "C"

    def partial(left: Any, right: Any) -> Array:
        product: Array = np.matmul(a.centred(left), b.centred(right), order=order)
        return product.astype(INT32) if a.reach else product

    if chunk >= depth:
        return partial(..., ...)
    pieces = (slice(start, start + chunk) for start in range(0, depth, chunk))
    return reduce(iadd, (partial((..., piece), (..., piece, slice(None))) for piece in pieces))


def weight_columns(weights: Array, quant: Quant | None, hold: bool, sets: int = 0) -> Callable[[slice], Factor]:
    """For weights of shape (outputs, ...), a function from a range of outputs to their (K, outputs) matrix.

    With `sets` more axes before the outputs, the matrix has those outputs once for each set of weights.
    """
    leading, depth = (slice(None),) * sets, math.prod(weights.shape[sets + 1 :])

    def as_matrix(values: Array) -> Array:
        return values.reshape(math.prod(values.shape[: sets + 1]), depth).T

    def convert(outputs: slice) -> Factor:
        return Factor.of(as_matrix(weights[(*leading, outputs)]), quant)

    if not hold:
        return convert
    every = Factor.of(as_matrix(weights), quant, hold)

    def pick(outputs: slice) -> Factor:
        whole = outputs.stop - outputs.start == weights.shape[sets]
        return every.columns(outputs) if not sets else every if whole else convert(outputs)

    return pick


@lru_cache(maxsize=256)
def matrix_extents(grid: Shape, depth: int, elements: int) -> Shape:
    """Blocks near a square, so that converting the factors costs little beside multiplying them."""
    most = blocks.MAX_GATHERED // max(min(depth, _FLOAT_DEPTH), 1)
    rows = min(grid[-2], 512) if len(grid) > 1 else 1
    columns = blocks.even_part(grid[-1], max(min(elements // max(rows, 1), most), 1))
    return (*blocks.extents(grid[:-1], min(elements // columns, most)), columns)


def unchanged() -> Kernel:
    return Kernel("matmul", lambda accumulator: accumulator)


def matmul(kernel: Kernel, a: Factor, b: Factor, shape: Shape) -> Job:
    def side(factor: Factor, block: Block) -> Factor:
        return Factor(blocks.part(factor.raw, block), factor.offset, factor.reach)

    def load(block: Block) -> tuple[Any, ...]:
        if block is blocks.whole(shape):
            return (dot(a, b),)
        return (dot(side(a, (*block[:-1], slice(None))), side(b, (*block[:-2], slice(None), block[-1]))),)

    *batches, rows, columns = matrix_extents(shape, a.raw.shape[-1], current_tuning().block)
    if b.raw.ndim > 2:  # each batch has a right-hand factor of its own to convert
        per_batch = max(rows, columns) * max(min(a.raw.shape[-1], _FLOAT_DEPTH), 1)
        batches = list(blocks.extents(shape[:-2], min(math.prod(batches), blocks.MAX_GATHERED // per_batch)))
    return Job(kernel, load, shape, INT32, shape, None, (*batches, rows, columns), threaded=False)


class Ending(NamedTuple):
    """What turns a layer's sums into its output: a kernel, and its operands after the sum, some one per channel."""

    kernel: Kernel
    operands: tuple[Any, ...]
    dtype: Dtype
    derived: dict[object, Any] | None = None  # of prepared weights

    def for_outputs(self, grid: Shape) -> Kernel:
        if self.dtype.kind == "f":
            return self.kernel
        _, multiplier, shift = self.operands
        return for_layer(self.kernel, multiplier, shift, math.prod(grid), self.derived)

    def after(self, sums: Callable[[Block], Array]) -> Callable[[Block], tuple[Any, ...]]:
        def load(block: Block) -> tuple[Any, ...]:
            return (sums(block), *[v[block[-1]] if isinstance(v, np.ndarray) else v for v in self.operands])

        return load


def float_ending(dtype: Dtype, bounds: tuple[float, float] | None) -> Kernel:
    def element(total: Array, bias: Array | None) -> Array:
        total = total if bias is None else scalar.add(total, bias)
        total = total if bounds is None else scalar.clamp(total, *bounds)
        return total if dtype == FLOAT32 else scalar.to_float(total, dtype)

    return Kernel("float layer", element, lanes=1)


def _times_weights(rows: Factor, columns: Callable[[slice], Factor], outputs: slice) -> Array:
    first, end, depth = outputs.start, outputs.stop, rows.raw.shape[-1]
    if not rows.reach or len(rows.raw) > _FEW_ROWS or (end - first) * depth <= MAX_BLOCK:
        return dot(rows, columns(outputs))
    # Converting the weights is most of the work. A few at a time stay in the cache, and on one thread of BLAS.
    most = blocks.even_part(end - first, MAX_BLOCK // min(depth, _FLOAT_DEPTH))
    parts = [dot(rows, columns(slice(start, min(start + most, end)))) for start in range(first, end, most)]
    return np.concatenate(parts, -1)


def fully_connected(x: Array, quant: Quant | None, columns: Callable[[slice], Factor], ending: Ending, n: int) -> Job:
    def sums(block: Block) -> Array:
        rows = x[block[:-1]]
        flat = rows.reshape(-1, rows.shape[-1]) if rows.flags.c_contiguous and rows.size else rows
        return _times_weights(Factor.of(flat, quant), columns, block[-1]).reshape(*rows.shape[:-1], -1)

    shape = (*x.shape[:-1], n)
    block = matrix_extents((math.prod(shape[:-1]), n), x.shape[-1], current_tuning().block)
    block = (*blocks.extents(shape[:-1], block[0]), block[1])
    return Job(ending.for_outputs(shape), ending.after(sums), shape, ending.dtype, shape, None, block, threaded=False)
