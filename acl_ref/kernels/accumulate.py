"""Sums of products, shared by matmul, fully connected layers, convolution and deconvolution."""

from collections.abc import Callable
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
from ..workers import current_tuning
from .quantize import zero_point

EXACT_IN_FLOAT32 = 2**24  # every integer up to here is a float32, so BLAS adds them exactly in any order
MAX_HELD = 1 << 22  # weights that one call keeps as float32
_FLOAT_DEPTH = 1024


class Factor(NamedTuple):
    """One side of a product: stored values, and the zero point to subtract. Floats have reach 0."""

    raw: Array
    offset: int
    reach: int  # the largest |value - offset| of the type
    held: Array | None = None  # raw - offset as float32, if that is kept

    @staticmethod
    def of(raw: Array, quant: Quant | None) -> "Factor":
        if quant is None:
            return Factor(raw, 0, 0)
        offset = zero_point(quant)
        return Factor(raw, offset, max(quant.data_type.max - offset, offset - quant.data_type.min))

    def centred(self, index: Any = ..., dtype: Dtype = FLOAT32) -> Array:
        if self.held is not None:
            return self.held[index]  # type: ignore[no-any-return]
        values: Array = self.raw[index].astype(dtype, copy=bool(self.offset))
        if self.offset:
            values -= dtype.type(self.offset)
        return values

    def holding(self) -> "Factor":
        return Factor(self.raw, self.offset, self.reach, self.centred())

    def columns(self, piece: slice) -> "Factor":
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

    def partial(start: int) -> Array:
        piece = slice(start, start + chunk)
        product: Array = np.matmul(a.centred((..., piece)), b.centred((..., piece, slice(None))), order=order)
        return product.astype(INT32) if a.reach else product

    total = partial(0)
    for start in range(chunk, depth, chunk):
        total += partial(start)
    return total


def weight_columns(weights: Array, quant: Quant | None, hold: bool) -> Callable[[slice], Factor]:
    """For weights of shape (outputs, ...), a function from a range of outputs to their (K, outputs) matrix."""

    def matrix(outputs: slice) -> Factor:
        chosen = weights[outputs]
        return Factor.of(chosen.reshape(len(chosen), weights[:1].size).T, quant)

    return matrix(slice(None)).holding().columns if hold else matrix


def matrix_extents(grid: Shape, depth: int) -> Shape:
    """Blocks near a square, so that converting the factors costs little beside multiplying them."""
    elements, chunk = current_tuning().block, max(min(depth, _FLOAT_DEPTH), 1)
    most = blocks.MAX_GATHERED // chunk
    rows = min(grid[-2], 512) if len(grid) > 1 else 1
    columns = blocks.even_part(grid[-1], max(min(elements // max(rows, 1), most), 1))
    return (*blocks.extents(grid[:-1], min(elements // columns, most)), columns)


def unchanged() -> Kernel:
    return Kernel("matmul", lambda accumulator: accumulator)


def matmul(kernel: Kernel, a: Factor, b: Factor, shape: Shape) -> Job:
    def side(factor: Factor, block: Block) -> Factor:
        return factor._replace(raw=blocks.part(factor.raw, block))

    def load(block: Block) -> tuple[Any, ...]:
        return (dot(side(a, (*block[:-1], slice(None))), side(b, (*block[:-2], slice(None), block[-1]))),)

    *batches, rows, columns = matrix_extents(shape, a.raw.shape[-1])
    if b.raw.ndim > 2:  # each batch has a right-hand factor of its own to convert
        per_batch = max(rows, columns) * max(min(a.raw.shape[-1], _FLOAT_DEPTH), 1)
        batches = list(blocks.extents(shape[:-2], min(int(np.prod(batches)), blocks.MAX_GATHERED // per_batch)))
    return Job(kernel, load, shape, INT32, shape, None, (*batches, rows, columns), threaded=False)


class Ending(NamedTuple):
    """What turns a layer's sums into its output: a kernel, and its operands after the sum, some one per channel."""

    kernel: Kernel
    operands: tuple[Any, ...]
    dtype: Dtype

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


def fully_connected(x: Array, quant: Quant | None, columns: Callable[[slice], Factor], ending: Ending, n: int) -> Job:
    def sums(block: Block) -> Array:
        rows = x[block[:-1]]
        flat = rows.reshape(-1, rows.shape[-1]) if rows.flags.c_contiguous and rows.size else rows
        return dot(Factor.of(flat, quant), columns(block[-1])).reshape(*rows.shape[:-1], -1)

    shape = (*x.shape[:-1], n)
    block = matrix_extents((int(np.prod(shape[:-1])), n), x.shape[-1])
    block = (*blocks.extents(shape[:-1], block[0]), block[1])
    return Job(ending.kernel, ending.after(sums), shape, ending.dtype, shape, None, block, threaded=False)
