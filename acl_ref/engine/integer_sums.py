"""Summing integers over whole axes, for means and global pooling."""

import math
from functools import partial

import numpy as np

from ..checks import FLOAT32, Array, Dtype
from ..geometry import Shape
from .products import EXACT_IN_FLOAT32
from .workspace import Workspace

_LEAST_MATRIX = 256  # elements that are worth a call into BLAS


def integer_sums(work: Workspace, values: Array, axes: Shape, dtype: Dtype) -> Array:
    """The sums over `axes`, which keep a length of 1. A sum that `dtype` cannot hold wraps."""
    shape = tuple(1 if axis in axes else length for axis, length in enumerate(values.shape))
    count = math.prod(values.shape[axis] for axis in axes)
    if _suit_blas(values, axes, count):
        return work.converted(_sums_on_blas(work, values, min(axes), count), dtype).reshape(shape)
    # Unlike np.sum, einsum is quick along short axes too.
    kept = [axis for axis in range(values.ndim) if axis not in axes]
    total = work.empty(tuple(values.shape[axis] for axis in kept), dtype)
    work.do(partial(np.einsum, out=total), work.converted(values, dtype), range(values.ndim), kept)
    return total.reshape(shape)


def _suit_blas(values: Array, axes: Shape, count: int) -> bool:
    """Whether sums of `count` values over these axes are exact in float32, and make few products of matrices."""
    if not (axes and values.size and values.flags.c_contiguous and max(axes) - min(axes) + 1 == len(axes)):
        return False
    inner = math.prod(values.shape[max(axes) + 1 :])
    return count << 8 * values.itemsize <= EXACT_IN_FLOAT32 and (inner == 1 or count * inner >= _LEAST_MATRIX)


def _sums_on_blas(work: Workspace, values: Array, first_axis: int, count: int) -> Array:
    """The float32 sums over neighbouring axes that have `count` elements in all, as a product with a vector of ones."""
    terms = work.converted(values, FLOAT32).reshape(math.prod(values.shape[:first_axis]), count, -1)
    outer, _, inner = terms.shape
    ones = np.ones(count, FLOAT32)
    if inner == 1:
        work.do(np.matmul, terms[..., 0], ones, total := work.empty((outer,), FLOAT32))
    else:
        work.do(np.matmul, ones, terms, total := work.empty((outer, inner), FLOAT32))
    return total
