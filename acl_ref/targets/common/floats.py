"""Kernels that end in a float sum. The sum's order is free within the float bound, so the targets share them."""

import numpy as np

from ... import scalar
from ...checks import FLOAT32, Array, Dtype
from ...hooks import hookable
from ...kernel import Kernel, SoftmaxKernel
from ...parameters.layers import FloatLayer
from ...parameters.pooling import Pooling
from ...parameters.softmax import Softmax


def _stored(s: Array, dtype: Dtype) -> Array:
    """A float32 result in the output's type. F16 is computed in float32, and rounded once."""
    return s if dtype == FLOAT32 else scalar.to_float(s, dtype)


def layer(citation: str, p: FloatLayer) -> Kernel:
    """The kernel that ends a float layer: it clamps each sum to the bounds, and stores it."""

    def element(total: Array) -> Array:
        return _stored(total if p.bounds is None else scalar.clamp(total, *p.bounds), p.dtype)

    return Kernel("float layer", citation, element, lanes=1)


def pooling(citation: str, p: Pooling) -> Kernel:
    """The kernel that turns a float window's maximum, sum or sum of squares into an output."""

    def element(pooled: Array, cells: int | Array) -> Array:
        if p.kind != "max":
            pooled = scalar.divide(pooled, np.asarray(cells, FLOAT32))
        return _stored(scalar.square_root(pooled) if p.kind == "l2" else pooled, p.dtype)

    return Kernel("float pooling", citation, element, lanes=1)


@hookable
def numpy_exp(x: Array) -> Array:
    """NumPy's exponential, as a function that a hook can replace."""
    return np.asarray(np.exp(x))


def softmax(citation: str, p: Softmax) -> Kernel:
    """The kernel of a float softmax."""

    def exponential(x: Array, maximum: Array) -> Array:
        return numpy_exp(np.subtract(x, maximum, dtype=FLOAT32) * p.beta)

    def element(exponential: Array, total: Array) -> Array:
        return _stored(scalar.divide(exponential, total), p.dtype)

    exp = Kernel("exponential", citation, exponential, lanes=1)
    return SoftmaxKernel("float softmax", citation, element, lanes=1, exponential=exp, vectors_end=p.width, order="any")
