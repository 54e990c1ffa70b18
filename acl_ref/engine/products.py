"""Exact sums of products on BLAS, for matmul, fully connected layers, convolution and deconvolution."""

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

Product: TypeAlias = Callable[["Factor", "Factor"], Array]
Subscript: TypeAlias = EllipsisType | slice | tuple[EllipsisType | slice | int, ...]

EXACT_IN_FLOAT32 = 2**24  # every integer up to here is a float32, so BLAS adds them exactly in any order
MAX_DEPTH = 1024  # products that BLAS sums at a time, which limits how much is converted for it
MAX_EXACT_DEPTH = 4 * MAX_DEPTH  # the same, where the weights are kept and their whole sum is exact


class Factor(NamedTuple):
    """One side of a product: stored values, and the zero point to subtract."""

    stored: Array
    offset: int
    magnitude: int  # the largest |value - offset| of the type; 0 for floats
    converted: Array | None = None  # stored - offset as float32, if that is kept
    heaviest: int | None = None  # of kept weights: the largest sum of magnitudes that one output takes

    @staticmethod
    def of(stored: Array, quant: Quant | None) -> "Factor":
        if quant is None:
            return Factor(stored, 0, 0)
        if quant.has_channel_offsets:  # the operator, which knows the channel axis, has subtracted them already
            return Factor(stored, 0, quant.data_type.max - quant.data_type.min)
        offset = zero_point(quant)
        return Factor(stored, offset, max(quant.data_type.max - offset, offset - quant.data_type.min))

    def holding(self, stored: Array) -> "Factor":
        """Other values of the same tensor."""
        return Factor(stored, self.offset, self.magnitude)

    def kept(self) -> "Factor":
        """Converted now, for a factor that is used more than once."""
        return Factor(self.stored, self.offset, self.magnitude, self.centred())

    def weighed(self) -> "Factor":
        """Kept weights whose last axis is their outputs, with `heaviest`."""
        magnitudes = np.abs(self.centred()).sum(tuple(range(self.stored.ndim - 1)), FLOAT64)
        return self._replace(heaviest=int(magnitudes.max(initial=0))) if self.magnitude else self

    def part(self, index: Subscript) -> "Factor":
        converted = None if self.converted is None else self.converted[index]
        return Factor(self.stored[index], self.offset, self.magnitude, converted, self.heaviest)

    def centred(self, index: Subscript = ..., dtype: Dtype = FLOAT32) -> Array:
        """stored[index] - offset."""
        if self.converted is not None:
            return self.converted[index].astype(dtype, copy=False)
        if not self.offset:
            return self.stored[index].astype(dtype, copy=False)
        values = self.stored[index].astype(dtype)
        values -= self.offset
        return values


def sum_type(x: Factor) -> Dtype:
    """The type that holds a layer's sums."""
    return FLOAT32 if not x.magnitude else INT32 if x.stored.itemsize == 1 else INT64


def largest_sum(x: Factor, weights: Factor, depth: int) -> int:
    """The greatest magnitude of a sum of `depth` products, or of any part of one."""
    return x.magnitude * min(depth * weights.magnitude, weights.heaviest or depth * weights.magnitude)


def float_dot(a: Factor, b: Factor) -> Array:
    """The product in float32."""
    return _product(a.centred(), b.centred())


def _product(left: Array, right: Array) -> Array:
    # A result in the first factor's memory order spares NCHW a transposition.
    if left.ndim == 2 == right.ndim and left.strides[0] < left.strides[1]:
        return np.asarray((right.T @ left.T).T)
    return np.asarray(left @ right)


@hookable
def dot(a: Factor, b: Factor) -> Array:
    """(..., M, K) times (..., K, N). Quantized sums are exact, and wrap only where the true sum does not fit."""
    depth, total_type = a.stored.shape[-1], sum_type(a)
    blas_type, most = FLOAT64 if total_type is INT64 else FLOAT32, MAX_DEPTH
    if total_type is INT32:
        fits = largest_sum(a, b, depth) <= EXACT_IN_FLOAT32
        most = MAX_EXACT_DEPTH if fits else EXACT_IN_FLOAT32 // (a.magnitude * b.magnitude)

    def partial(left: Subscript, right: Subscript) -> Array:
        return _product(a.centred(left, blas_type), b.centred(right, blas_type)).astype(total_type, copy=False)

    if depth <= most:
        return partial(..., ...)
    chunk = blocks.even_part(depth, most)
    pieces = (slice(start, start + chunk) for start in range(0, depth, chunk))
    return reduce(iadd, (partial((..., piece), (..., piece, slice(None))) for piece in pieces))
