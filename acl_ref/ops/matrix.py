import math
from typing import Any

import numpy as np

from .. import dispatch, lanes
from ..checks import Array
from ..errors import bad_type, bad_value
from ..formats import BYTE_TYPES, DataType, QTensor, Quant
from ..kernels import accumulate
from ..kernels.accumulate import Factor
from .arguments import quantized, quiet, wrapped
from .layer import Layer

_RIGHT_TYPES = (*BYTE_TYPES, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL)


@quiet
def matmul(a: QTensor, b: QTensor, *, target: str = "neon") -> Array:
    """(a - its zero point) @ (b - its zero point), as int32. Leading axes are batches, and broadcast."""
    target, source = dispatch.checked_target(target), quantized("a", a).quant.data_type
    dispatch.require_row("matmul", source, DataType.S32, ("a", "a"))
    if quantized("b", b).quant.data_type not in _RIGHT_TYPES:
        raise bad_type("the data type of b", b.quant.data_type, "one of " + ", ".join(_RIGHT_TYPES))
    left, right = a.data.shape, b.data.shape
    if len(left) < 2:
        raise bad_value("a.shape", left, "(..., rows, depth)")
    if len(right) < 2 or right[-2] != left[-1]:
        raise bad_value("b.shape", right, f"(..., {left[-1]}, columns), to match a of shape {left}")
    batches = broadcast_shape(left[:-2], right[:-2], "b's batch shape", "a's")
    kernel = dispatch.kernel(target, "matmul", source, DataType.S32)
    shape = (*batches, left[-2], right[-1])
    return lanes.run(accumulate.matmul(kernel, Factor.of(a.data, a.quant), Factor.of(b.data, b.quant), shape))


def broadcast_shape(first: tuple[int, ...], second: tuple[int, ...], name: str, other: str) -> tuple[int, ...]:
    if first == second or not second:
        return first
    try:
        return np.broadcast_shapes(first, second)
    except ValueError:
        raise bad_value(name, second, f"one that broadcasts with {other}, {first}") from None


@quiet
def fully_connected(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    quant: Quant | None = None,
    activation: str | None = None,
    target: str = "neon",
) -> Any:
    """x @ weights.T + bias, with weights of shape (outputs, inputs).

    `x` is (..., inputs), or a batch of tensors of that many elements each, which are flattened.
    """
    layer = Layer.checked("fully_connected", x, weights, quant, target)
    matrix = layer.weights.data
    if matrix.ndim != 2:
        raise bad_value("weights.shape", matrix.shape, "(outputs, inputs)")
    rows = as_rows(layer.x.data, matrix.shape)
    ending = layer.ending(0, bias, activation)
    reused = rows.size > 512 * matrix.shape[1]  # by more than one block of rows
    columns = layer.arranged(None, lambda hold: accumulate.weight_columns(matrix, layer.weights.quant, hold), reused)
    return wrapped(
        lanes.run(accumulate.fully_connected(rows, layer.x.quant, columns, ending, len(matrix))), layer.quant
    )


def as_rows(x: Array, weights: tuple[int, ...]) -> Array:
    if x.shape[-1:] == weights[1:]:
        return x
    if x.ndim < 3 or math.prod(x.shape[1:]) != weights[1]:
        raise bad_value("x.shape", x.shape, f"(..., {weights[1]}) or flatten to that, for weights of shape {weights}")
    return x.reshape(len(x), weights[1])
