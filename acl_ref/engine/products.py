"""Exact sums of products on BLAS, for matmul, fully connected layers, convolution and deconvolution.

BLAS only works on floats. But float32 holds every integer up to 2**24, so a sum of integers that stays below that is
exact, in whatever order BLAS adds it. A sum that might be larger is cut into pieces that are not.
"""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from types import EllipsisType
from typing import NamedTuple, TypeAlias

import numpy as np

from ..checks import FLOAT32, FLOAT64, INT32, INT64, Array, Dtype
from ..formats import Quant, zero_point
from ..hooks import hookable
from . import blocks
from .workspace import DIRECT, Workspace

Product: TypeAlias = Callable[["Factor", "Factor"], Array]
Subscript: TypeAlias = EllipsisType | slice | tuple[EllipsisType | slice | int, ...]

EXACT_IN_FLOAT32 = 2**24
MAX_DEPTH = 1024  # products that BLAS sums at a time, which limits how much is converted to floats for it
MAX_EXACT_DEPTH = 4 * MAX_DEPTH  # the same limit where the whole sum is known to be exact


class Factor(NamedTuple):
    """One side of a product: stored values, and the zero point to subtract from them."""

    stored: Array
    offset: int  # the zero point
    magnitude: int  # the largest |value - offset| that the type allows; 0 for floats
    converted: Array | None = None  # stored - offset as float32, if that has been worked out already
    max_l1_norm: int | None = None  # of prepared weights: the largest sum of |weight - offset| of any output channel

    @staticmethod
    def of(stored: Array, quant: Quant | None) -> "Factor":
        """The factor of a tensor with this quantization, which is None for floats."""
        if quant is None:
            return Factor(stored, 0, 0)
        if quant.has_channel_offsets:  # the operator, which knows the channel axis, has subtracted them already
            return Factor(stored, 0, quant.data_type.max - quant.data_type.min)
        offset = zero_point(quant)
        return Factor(stored, offset, max(quant.data_type.max - offset, offset - quant.data_type.min))

    def is_centred(self, values: Array) -> bool:
        """Whether these values of a quantized tensor are float32, which means that its zero point is subtracted."""
        return self.magnitude > 0 and values.dtype == FLOAT32

    def holding(self, values: Array) -> "Factor":
        """A factor of the same quantization with other values, which may be centred."""
        return Factor(values, 0 if self.is_centred(values) else self.offset, self.magnitude)

    def kept(self) -> "Factor":
        """The factor with its float32 values worked out now, for one that is used more than once."""
        return Factor(self.stored, self.offset, self.magnitude, self.centred())

    def with_l1_bound(self) -> "Factor":
        """Weights whose last axis is the output channels, with `max_l1_norm` worked out."""
        l1_norms = np.abs(self.centred()).sum(tuple(range(self.stored.ndim - 1)), FLOAT64)
        return self._replace(max_l1_norm=int(l1_norms.max(initial=0))) if self.magnitude else self

    def part(self, index: Subscript) -> "Factor":
        """The factor of `stored[index]`."""
        converted = None if self.converted is None else self.converted[index]
        return Factor(self.stored[index], self.offset, self.magnitude, converted, self.max_l1_norm)

    def centred(self, index: Subscript = ..., dtype: Dtype = FLOAT32, work: Workspace = DIRECT) -> Array:
        """stored[index] - offset, in `dtype`. It may be a view, so the caller must not write to it."""
        if self.converted is not None:
            return self.converted[index].astype(dtype, copy=False)
        values = self.stored[index]
        if not self.offset:
            return work.converted(values, dtype)
        work.copy(result := work.empty_like(values, dtype), values)
        work.do(np.subtract, result, dtype.type(self.offset), result)
        return result


def sum_type(x: Factor) -> Dtype:
    """The type that holds the sums of a layer with this input."""
    return FLOAT32 if not x.magnitude else INT32 if x.stored.itemsize == 1 else INT64


def is_exact_in_float32(x: Factor, weights: Factor, depth: int) -> bool:
    """Whether no sum of `depth` products, nor any part of one, can be too large for float32 to hold exactly."""
    l1_bound = depth * weights.magnitude
    if weights.max_l1_norm is not None:
        l1_bound = min(l1_bound, weights.max_l1_norm)
    return x.magnitude * l1_bound <= EXACT_IN_FLOAT32


def has_float_sums(x: Factor, weights: Factor, depth: int) -> bool:
    """Whether a layer's int32 sums, of `depth` products each, may be left in the float32 that they are added in."""
    return sum_type(x) == INT32 and depth <= MAX_EXACT_DEPTH and is_exact_in_float32(x, weights, depth)


def float_dot(work: Workspace, a: Factor, b: Factor) -> Array:
    """(..., M, K) times (K, N), in float32."""
    return _product(work, a.centred(work=work), b.centred(work=work))


def _product(work: Workspace, left: Array, right: Array) -> Array:
    """The matrix product, in the left factor's order in memory. That spares an NCHW layer a transposition."""
    if left.ndim == 2 == right.ndim and left.strides[0] < left.strides[1]:
        work.do(np.matmul, right.T, left.T, transposed := work.empty((right.shape[1], len(left)), left.dtype))
        return transposed.T
    batch = left.shape[:-2] if right.ndim == 2 else np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    work.do(np.matmul, left, right, result := work.empty((*batch, left.shape[-2], right.shape[-1]), left.dtype))
    return result


@hookable
def dot(a: Factor, b: Factor) -> Array:
    """(..., M, K) times (..., K, N). Quantized sums are exact, and wrap only where the true sum does not fit."""
    depth, total_type = a.stored.shape[-1], sum_type(a)
    blas_type, most = FLOAT64 if total_type is INT64 else FLOAT32, MAX_DEPTH
    if total_type is INT32:
        most = MAX_EXACT_DEPTH if is_exact_in_float32(a, b, depth) else EXACT_IN_FLOAT32 // (a.magnitude * b.magnitude)

    def partial_sums(left: Subscript, right: Subscript) -> Array:
        return _product(DIRECT, a.centred(left, blas_type), b.centred(right, blas_type)).astype(total_type, copy=False)

    if depth <= most:
        return partial_sums(..., ...)
    length = blocks.even_part(depth, most)
    pieces = (slice(start, start + length) for start in range(0, depth, length))
    return reduce(iadd, (partial_sums((..., piece), (..., piece, slice(None))) for piece in pieces))
