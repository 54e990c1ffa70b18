"""How the TFLite operators are read that compare or combine stored values, and rescale nothing.

They do the arithmetic on indices and coordinates that follows a network's last quantized layer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...checks import Array
from ...errors import bad_value
from ...formats import Quant
from ...targets.litert.rescale import multiply_by_quantized_multiplier, quantize_multiplier
from .. import movements
from ..graph import TensorInfo, Unsupported
from .node import Node, Reading

_COMPARED_FRACTION_BITS = 8


def operands_of_one_type(node: Node, count: int, kinds: str, first: int = 0) -> list[TensorInfo]:
    """So many inputs from position `first` on. They must have one type, which is of one of NumPy's `kinds`."""
    operands = [node.input(position) for position in range(first, first + count)]
    dtypes = [info.dtype for info in operands]
    if len(set(dtypes)) > 1 or dtypes[0].kind not in kinds or dtypes[0] == np.float16:
        raise Unsupported(f"input of type {' and '.join(map(str, dtypes))}")
    return operands


def read_function(function: Callable[..., Array], count: int, kinds: str, node: Node) -> Reading:
    """Read an operator that is a NumPy function of `count` tensors, whose type is of one of NumPy's `kinds`."""
    return Reading(movements.elementwise(function), operands_of_one_type(node, count, kinds))


def maximum(a: Array, b: Array) -> Array:
    """The larger of each pair. If either is NaN it is b, as in the runtimes."""
    return np.where(a > b, a, b)


def minimum(a: Array, b: Array) -> Array:
    """The smaller of each pair. If either is NaN it is b, as in the runtimes."""
    return np.where(a < b, a, b)


def sign(x: Array) -> Array:
    """-1, 0 or 1 in the input's type. NaN gives 0, as in LiteRT."""
    return np.asarray((x > 0).astype(x.dtype) - (x < 0))


def _nonzero(divisor: Array) -> Array:
    """Return the divisor. If it holds a zero, raise an error, as the runtimes do."""
    if not divisor.all():
        raise bad_value("a divisor in the model", 0, "nonzero")
    return divisor


def floor_divide(a: Array, b: Array) -> Array:
    """a / b rounded down. Floats are divided in float64."""
    return np.floor(a.astype(np.float64) / _nonzero(b)).astype(a.dtype) if a.dtype.kind == "f" else a // _nonzero(b)


def floor_remainder(a: Array, b: Array) -> Array:
    """What is left of a after `floor_divide`. It has b's sign."""
    return np.asarray(np.mod(a, b if b.dtype.kind == "f" else _nonzero(b)))


def truncating_divide(a: Array, b: Array) -> Array:
    """a / b for integers, rounded towards zero as in C."""
    return np.asarray((a - np.fmod(a, _nonzero(b))) // b)


def squared_difference(a: Array, b: Array) -> Array:
    """(a - b) ** 2 for integers, which wraps around."""
    return np.asarray(np.square(a - b))


def read_comparison(function: Callable[[Array, Array], Array], node: Node) -> Reading:
    """Read an operator such as LESS. Quantized bytes are first brought to a common scale, of 1/256."""
    a, b = operands_of_one_type(node, 2, "biuf")
    if not (a.quant or b.quant):
        return Reading(movements.elementwise(function), [a, b])
    if (
        not (a.quant and b.quant)
        or a.dtype.itemsize != 1
        or any(info.quant.per_channel for info in (a, b) if info.quant)
    ):
        raise Unsupported("quantized inputs that are not both bytes with one scale")
    if max(a.quant.scale, b.quant.scale) >= 1:  # the runtimes abort
        raise Unsupported("an input scale of 1 or more")
    of_a, of_b = partial(_at_common_scale, a.quant), partial(_at_common_scale, b.quant)
    return Reading(movements.elementwise(lambda a, b: function(of_a(a), of_b(b))), [a, b])


def _at_common_scale(quant: Quant, stored: Array) -> Array:
    """The real values of quantized bytes, in fixed point, rounded as the runtimes' comparisons round them."""
    shifted = (stored.astype(np.int32) - quant.offset) << _COMPARED_FRACTION_BITS
    return multiply_by_quantized_multiplier(shifted, *quantize_multiplier(float(quant.scale)))


def read_select(broadcasts: bool, node: Node) -> Reading:
    """Read a SELECT_V2, which `broadcasts`, or a SELECT, whose condition may instead have one value for each batch."""
    (condition,) = operands_of_one_type(node, 1, "b")
    a, b = operands_of_one_type(node, 2, "biuf", first=1)
    if all(info.size == 1 for info in (condition, a, b, node.output)):  # LiteRT then keeps the stored shape
        work = movements.chain(movements.elementwise(np.where), movements.reshape(node.output.shape))
        return Reading(work, [condition, a, b])
    if broadcasts:
        return Reading(movements.elementwise(np.where), [condition, a, b])
    if a.shape != b.shape or condition.shape not in (a.shape, a.shape[:1], ()):
        raise Unsupported(f"a condition of shape {condition.shape} for inputs of shapes {a.shape} and {b.shape}")
    lengths = (*condition.shape, *[1] * (len(a.shape) - len(condition.shape)))

    def choose(takes_a: Array, a: Array, b: Array) -> Array:
        return np.where(takes_a.reshape(len(takes_a), *lengths), a, b)

    return Reading(movements.elementwise(choose), [condition, a, b])


def read_reduction(function: Callable[..., Array], kinds: str, node: Node) -> Reading:
    """Read an operator such as REDUCE_MAX, which applies the NumPy reduction `function` to the stored values.

    The input's type must be of one of NumPy's `kinds`. A result that would need rescaling is unsupported: one whose
    quantization differs from the input's, or a product of quantized values.
    """
    (x,) = operands_of_one_type(node, 1, kinds)
    if x.quant != node.output.quant or (x.quant and function is np.prod):
        raise Unsupported("an output that would have to be rescaled")
    return Reading(movements.reduce(function, node.axes(1, len(x.shape)), bool(node.option("KeepDims"))), [x])


def largest(x: Array, **reduction: Any) -> Array:
    """Like `np.max`, but it passes over NaN, and starts from the lowest finite value, as the runtimes do."""
    limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    return np.asarray(np.fmax.reduce(x, initial=limits.min, **reduction))


def smallest(x: Array, **reduction: Any) -> Array:
    """Like `np.min`, but it passes over NaN, and starts from the highest finite value, as the runtimes do."""
    limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    return np.asarray(np.fmin.reduce(x, initial=limits.max, **reduction))
