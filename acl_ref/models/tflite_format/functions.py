"""How the TFLite operators are read that round their results, but that no public operator covers.

They give LiteRT's result on every target. A float result may differ from a runtime's in its last bits, so it comes with
a bound on that difference.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...checks import FLOAT32, FLOAT64, INT32_MIN, INT64, Array
from ...errors import bad_value
from ...formats import BYTE_TYPES, DataType, Quant
from ...targets.litert import other_layers
from .. import movements
from ..graph import Movement, TensorInfo, Unsupported
from ..movements import LIBRARY_ROUNDINGS, bounded
from .node import Node, Reading, as_real, is_plain_integer
from .stored_values import operands_of_one_type

Function = Callable[[Array], Array]

_INT8, _INT16 = DataType.QASYMM8_SIGNED, DataType.QSYMM16
_LEAST_NORM = np.float32(1e-6)


def _quants(node: Node, *data_types: DataType) -> tuple[Quant, Quant]:
    """The quantizations of the input and the output, which must both be of the same one of `data_types`."""
    source, out = as_real(node.input()).quant, node.output.quant
    if not (source and out and source.data_type is out.data_type and source.data_type in data_types):
        raise Unsupported(f"input of type {node.input().dtype} and output of type {node.output.dtype}")
    return source, out


def _is_float(info: TensorInfo) -> bool:
    """Whether the tensor is of float32."""
    return bool(info.dtype == FLOAT32)


def _read_function(function: Function, node: Node, *data_types: DataType, magnitude: Function | None = None) -> Reading:
    """Read a function of each element. Floats are computed, and the quantized `data_types` are looked up in a table.

    `function` takes and gives float32. `magnitude` is as for `bounded`.
    """
    x = node.input()
    if _is_float(x):
        return Reading(bounded(function, LIBRARY_ROUNDINGS, magnitude), [x])
    return Reading(movements.elementwise(other_layers.tabulated(function, *_quants(node, *data_types)), True), [x])


def read_log(node: Node) -> Reading:
    """Read a LOG. A quantized input that is not positive gives the lowest output."""
    if _is_float(node.input()):
        return _read_function(other_layers.log, node)
    _, out = _quants(node, _INT8, _INT16)
    lowest = np.float32(out.data_type.min - out.offset) * out.scale
    return _read_function(lambda x: np.where(x > 0, other_layers.log(x), lowest), node, _INT8, _INT16)


def read_gelu(node: Node) -> Reading:
    """Read a GELU, whose option chooses between the error function and an approximation by tanh."""
    function = other_layers.gelu_by_tanh if node.option("Approximate") else other_layers.gelu
    return _read_function(function, node, *BYTE_TYPES, _INT16, magnitude=np.abs)


def read_elu(node: Node) -> Reading:
    """Read an ELU, which is x above zero and exp(x) - 1 below."""
    return _read_function(other_layers.elu, node, _INT8, magnitude=lambda x: (x < 0).astype(FLOAT32))


def read_relu_0_to_1(node: Node) -> Reading:
    """Read a RELU_0_TO_1, the clamp that converters write for a hard sigmoid."""
    x = node.input()
    if _is_float(x):
        return Reading(movements.elementwise(lambda x: x.clip(0, 1)), [x])
    return Reading(movements.elementwise(other_layers.relu_0_to_1(*_quants(node, *BYTE_TYPES)), True), [x])


def read_pow(node: Node) -> Reading:
    """Read a POW of floats or of int32."""
    operands = operands_of_one_type(node, 2, "if")
    if _is_float(operands[0]):
        return Reading(bounded(partial(np.power, dtype=FLOAT64), LIBRARY_ROUNDINGS), operands)
    if operands[0].dtype != np.int32:
        raise Unsupported(f"input of type {operands[0].dtype}")
    return Reading(movements.elementwise(_integer_power), operands)


def _integer_power(base: Array, exponent: Array) -> Array:
    """base ** exponent, or the lowest int32 if that does not fit. As in LiteRT, a negative exponent is an error."""
    for negative in exponent[exponent < 0]:
        raise bad_value("an integer exponent in the model", negative, "0 or more")
    fits = np.abs(np.power(base, exponent, dtype=FLOAT64)) < 2**31
    return np.where(fits, np.power(base, exponent), np.int32(INT32_MIN))


def _input_with_rows(node: Node) -> TensorInfo:
    """The input of a layer that works along the last axis, which must exist and must not be empty."""
    x = node.input()
    if not (x.shape and x.shape[-1]):
        raise Unsupported(f"an input of shape {x.shape}")
    return x


def read_l2_normalization(node: Node) -> Reading:
    """Read an L2_NORMALIZATION, which scales each row to length 1. Embedding models end with one."""
    x = _input_with_rows(node)
    if node.activation:
        raise Unsupported("a fused activation")
    if _is_float(x):
        return Reading(bounded(_l2_normalized, x.shape[-1] + LIBRARY_ROUNDINGS), [x])
    source, out = _quants(node, *BYTE_TYPES)
    usual = Quant(out.data_type, 1 / 128, out.data_type.min + 128)
    if out != usual:
        raise Unsupported(f"an output quantized as {out}, and not as {usual}")
    return Reading(movements.elementwise(partial(other_layers.l2_normalized, source), True), [x])


def _l2_normalized(x: Array) -> Array:
    """Divide each row of floats by its length. The squares are added one by one, in the runtimes' order."""
    squared_length = np.cumsum(x * x, axis=-1)[..., -1:]
    return np.asarray(x / np.maximum(np.sqrt(squared_length), _LEAST_NORM))


def read_log_softmax(node: Node) -> Reading:
    """Read a LOG_SOFTMAX of floats."""
    x = _input_with_rows(node)
    operands_of_one_type(node, 1, "f")

    def log_softmax(stack: Array) -> Array:
        below_largest = (stack - stack.max(axis=-1, keepdims=True)).astype(FLOAT64)
        return np.asarray(below_largest - np.log(np.exp(below_largest).sum(axis=-1, keepdims=True)))

    return Reading(bounded(log_softmax, x.shape[-1] + LIBRARY_ROUNDINGS, lambda stack: 1 - log_softmax(stack)), [x])


def read_add_n(node: Node) -> Reading:
    """Read an ADD_N, which adds any number of tensors of floats or of int32, in their order."""
    operands = operands_of_one_type(node, max(len(node.inputs), 1), "if")
    if any(info.shape != operands[0].shape or info.quant for info in operands):
        raise Unsupported("inputs that are quantized, or that differ in shape")
    if _is_float(operands[0]):
        return Reading(bounded(_total, len(operands), lambda *parts: _total(*map(np.abs, parts))), operands)
    return Reading(movements.elementwise(_total), operands)


def _total(first: Array, *others: Array) -> Array:
    """The sum of the arrays, added from left to right."""
    return np.asarray(sum(others, first))


def read_cumsum(node: Node) -> Reading:
    """Read a CUMSUM of floats or of plain integers. An exclusive one leaves each element out of its own sum."""
    x = node.input()
    if not (_is_float(x) or is_plain_integer(x)):
        raise Unsupported(f"input of type {x.dtype}")
    axis = node.axis(1, len(x.shape)) + 1  # of a stack
    order, is_exclusive = slice(None, None, -1 if node.option("Reverse") else 1), node.option("Exclusive")

    def running_sum(stack: Array) -> Array:
        rows = np.moveaxis(stack, axis, -1)[..., order]
        if is_exclusive:
            rows = np.concatenate([np.zeros_like(rows[..., :1]), rows[..., :-1]], axis=-1)
        return np.moveaxis(np.cumsum(rows, axis=-1, dtype=x.dtype)[..., order], -1, axis)

    if _is_float(x):
        return Reading(bounded(running_sum, x.shape[axis - 1], lambda stack: running_sum(np.abs(stack))), [x])
    return Reading(movements.elementwise(running_sum), [x])


def integer_mean(x: TensorInfo, axes: tuple[int, ...], keepdims: bool) -> Movement:
    """The work of a MEAN of plain integers, which sums in int64 and rounds towards zero."""
    count = max(math.prod(x.shape[axis] for axis in axes), 1)

    def mean(stack: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
        total = stack.sum(axis, INT64, keepdims=keepdims)
        return np.asarray((total - np.fmod(total, count)) // count)

    return movements.reduce(mean, axes, keepdims)
