"""The rules for the other nodes that are one call of an operator: conversions, arithmetic, activations and softmax."""

import math
from functools import partial

import numpy as np

from ...checks import FLOAT32, INT32, INT64, Array, Dtype
from ...formats import Quant
from ...operators.quantize import quantize
from .. import movements
from ..graph import Arithmetic, Movement, Stack, TensorInfo, Unsupported
from .file import dtype_of
from .rule import Reading, Rule, Site, axes_in, axis_in, like_input, quant_of

SOFTMAX_ALONG_ONE_AXIS = 13  # the opset from which softmax no longer joins its axis with all those after it


def _conversion_quant(site: Site, dtype: Dtype) -> Quant:
    """The quantization that a QuantizeLinear or DequantizeLinear states."""
    scale, zero_point, rank = site.constant(1), site.zero_point(2, dtype), len(site.input().shape)
    axis = axis_in(site.node.integer("axis", 1), rank) if scale.size > 1 else None
    return quant_of(dtype, scale, zero_point, axis)


def quantize_linear(site: Site) -> Reading:
    """Read a QuantizeLinear. Its output type is its zero point's, or `output_dtype`, or else uint8."""
    stated_type = site.node.integer("output_dtype", 0)
    dtype = site.input(2).dtype if site.has(2) else dtype_of(stated_type) if stated_type else np.dtype(np.uint8)
    quant = _conversion_quant(site, dtype)
    return Reading(Arithmetic("quantize", ("x",), {"quant": quant}), [site.floats()], dtype, quant)


def dequantize_linear(site: Site) -> Reading:
    """Read a DequantizeLinear: as the operator `dequantize`, or as plain NumPy for a constant or for int32."""
    x = site.input()
    if not (site.is_constant(0) or x.dtype == INT32):
        return Reading(Arithmetic("dequantize", ("t",)), [x._replace(quant=_conversion_quant(site, x.dtype))], FLOAT32)
    # Weights and biases may have types and scales that no operator takes, such as int32 and a subnormal.
    scale, zero_point = site.float_constant(1), site.zero_point(2, x.dtype)
    if x.dtype.kind not in "iu" or zero_point.dtype != x.dtype:
        raise Unsupported(f"{x.dtype} values with a {zero_point.dtype} zero point")
    later_axes = len(x.shape) - 1 - axis_in(site.node.integer("axis", 1), len(x.shape)) if scale.size > 1 else 0
    scale, zero_point = (v.reshape(-1, *[1] * later_axes) if v.size > 1 else v.reshape(()) for v in (scale, zero_point))
    wide_type = INT64 if x.dtype.itemsize > 2 else FLOAT32

    def move(stored: Stack) -> list[Stack]:
        return [np.subtract(stored, zero_point, dtype=wide_type).astype(FLOAT32, copy=False) * scale]

    return Reading(Movement(move, computes=True), [x], FLOAT32)


def arithmetic(operator: str, of_integers: np.ufunc, site: Site) -> Reading:
    """Add, Sub or Mul: an operator for float32, and plain NumPy for other types, such as the integers of a shape."""
    a, b = site.inputs()[0], site.input(1)
    if a.dtype == FLOAT32:
        return Reading(Arithmetic(operator, ("a", "b")), [a, b], FLOAT32)
    return Reading(movements.elementwise(of_integers), [a, b], a.dtype)


def qlinear_arithmetic(operator: str, site: Site) -> Reading:
    """Read a QLinearAdd or a QLinearMul as a call of `operator`."""
    a, b = site.quantized(0), site.quantized(3)
    quant = site.quant(6, a.dtype)
    return Reading(Arithmetic(operator, ("a", "b"), {"quant": quant}), [a, b], a.dtype, quant)


def _activation(function: str, site: Site, x: TensorInfo, quant: Quant | None) -> Reading:
    """A call of the operator `activation` on x, with the node's `alpha` if it is a leaky ReLU."""
    alpha = float(site.node.real("alpha", 0.01)) if function == "leaky_relu" else None
    work = Arithmetic("activation", ("x",), {"function": function, "alpha": alpha, "quant": quant})
    return Reading(work, [x], x.dtype, quant)


def activation(function: str, site: Site) -> Reading:
    """Read a float activation node, such as Sigmoid, as acl_ref's `function`. Relu also takes signed integers."""
    x = site.input()
    if function == "relu" and x.dtype.kind == "i":  # of the stored values
        return like_input(movements.elementwise(lambda stored: np.maximum(stored, 0)), x)
    return _activation(function, site, site.floats(), None)


def qlinear_activation(function: str, site: Site) -> Reading:
    """Read a QLinearSigmoid or a QLinearLeakyRelu as acl_ref's `function`."""
    x = site.quantized()
    return _activation(function, site, x, site.quant(3, x.dtype))


def _softmax(x: TensorInfo, quant: Quant | None, axis: int) -> Reading:
    """A softmax over `axis` and all the axes after it, joined into one."""
    axis = axis_in(axis, len(x.shape))
    rows = (*x.shape[:axis], math.prod(x.shape[axis:]))
    # In the newer opsets, `layouts` has moved the axis to the end before any layer is made for running.
    return Reading(Arithmetic("softmax", ("x",), {"quant": quant}, rows, x.shape), [x], x.dtype, quant)


def default_softmax_axis(opset: int) -> int:
    """The axis of a Softmax node that states none."""
    return -1 if opset >= SOFTMAX_ALONG_ONE_AXIS else 1


def softmax(site: Site) -> Reading:
    """Read a Softmax of floats."""
    return _softmax(site.floats(), None, site.node.integer("axis", default_softmax_axis(site.opset)))


def qlinear_softmax(site: Site) -> Reading:
    """Read a QLinearSoftmax."""
    x = site.quantized()
    site.node.integer("opset")  # which it must state
    return _softmax(x, site.quant(3, x.dtype), site.node.integer("axis", -1))


def _joined(site: Site, inputs: list[TensorInfo], quant: Quant | None) -> Reading:
    """A concatenation along the node's axis. Integers without a `quant` are only copied."""
    axis = axis_in(site.node.integer("axis"), len(inputs[0].shape))
    if quant is None and inputs[0].dtype != FLOAT32:
        return like_input(movements.join(axis), *inputs)
    work = Arithmetic("concatenate", "tensors", {"axis": axis, "quant": quant}, mixes_first_axis=axis == 0)
    return Reading(work, inputs, inputs[0].dtype, quant)


def concat(site: Site) -> Reading:
    """Read a Concat."""
    return _joined(site, site.inputs(), None)


def qlinear_concat(site: Site) -> Reading:
    """Read a QLinearConcat, whose inputs are the output's quantization and then each tensor with its own."""
    inputs = [site.quantized(position) for position in range(2, max(len(site.node.inputs), 3), 3)]
    return _joined(site, inputs, site.quant(0, inputs[0].dtype))


def qlinear_where(site: Site) -> Reading:
    """Read a QLinearWhere. The chosen value is requantized, as in a concatenation."""
    choices = site.quantized(1), site.quantized(4)
    quant = site.quant(7, choices[0].dtype)

    def choose(condition: Array, *stacks: Array) -> Array:
        tensors = (info.holding(stack) for info, stack in zip(choices, stacks, strict=True))
        return np.where(condition, *(quantize(tensor, quant, target="onnxruntime").data for tensor in tensors))

    return Reading(movements.elementwise(choose, computes=True), [site.input(0), *choices], choices[0].dtype, quant)


def reduced_axes(site: Site) -> tuple[int, ...]:
    """The axes of one of the Reduce operators. Naming none means all, unless noop_with_empty_axes is set."""
    rank, axes = len(site.input().shape), site.integers(1, "axes")
    return tuple(axes_in(axes, rank) if axes or site.node.integer("noop_with_empty_axes", 0) else range(rank))


def reduce_mean(site: Site) -> Reading:
    """Read a ReduceMean of floats."""
    axes = reduced_axes(site)
    options = {"axis": axes, "keepdims": bool(site.node.integer("keepdims", 1))}
    return Reading(Arithmetic("mean", ("x",), options, mixes_first_axis=0 in axes), [site.floats()], FLOAT32)


REDUCE_ATTRIBUTES = "axes keepdims noop_with_empty_axes"
RULES = {
    "Add": Rule(partial(arithmetic, "add", np.add), 2),
    "Concat": Rule(concat, None, "axis"),
    "DequantizeLinear": Rule(dequantize_linear, 3, "axis block_size"),
    "LeakyRelu": Rule(partial(activation, "leaky_relu"), 1, "alpha"),
    "Mul": Rule(partial(arithmetic, "multiply", np.multiply), 2),
    "QLinearAdd": Rule(partial(qlinear_arithmetic, "add"), 8),
    "QLinearConcat": Rule(qlinear_concat, None, "axis"),
    "QLinearLeakyRelu": Rule(partial(qlinear_activation, "leaky_relu"), 5, "alpha"),
    "QLinearMul": Rule(partial(qlinear_arithmetic, "multiply"), 8),
    "QLinearSigmoid": Rule(partial(qlinear_activation, "logistic"), 5),
    "QLinearSoftmax": Rule(qlinear_softmax, 5, "axis opset"),
    "QLinearWhere": Rule(qlinear_where, 9),
    "QuantizeLinear": Rule(quantize_linear, 3, "axis block_size output_dtype saturate"),
    "ReduceMean": Rule(reduce_mean, 2, REDUCE_ATTRIBUTES),
    "Relu": Rule(partial(activation, "relu")),
    "Sigmoid": Rule(partial(activation, "logistic")),
    "Softmax": Rule(softmax, 1, "axis"),
    "Sub": Rule(partial(arithmetic, "subtract", np.subtract), 2),
    "Tanh": Rule(partial(activation, "tanh")),
}
