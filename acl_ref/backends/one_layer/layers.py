"""The operators with weights, and matmul."""

from typing import NamedTuple

import numpy as np

from ... import geometry
from ...call import Call
from ...checks import FLOAT32, FLOAT64, INT32, Array, Dtype
from ...formats import DataType, QTensor, Quant
from ..tflite_writer import SAME, VALID
from .builder import Builder, Element, GraphTensor, fused_activation, output_element, real_valued, require_elements
from .scales import layer_scales
from .windows import borders_read, named_padding, output_shape, strides

_INT32_TENSOR = 2  # in the schema's TensorType


class LayerTensors(NamedTuple):
    """A layer's input, the numbers of its two constants in the graph, and its output's type."""

    x: GraphTensor
    weights: int
    bias: int
    output: Element


def _scale_product_type(call: Call) -> Dtype:
    """The type in which the call's runtime multiplies two scales. The older ones have float32 in some layers."""
    target, is_matrix = call["target"], call.operator == "fully_connected"
    if target == "litert-2.3" and not is_matrix and call["x"].dtype == np.uint8:
        return FLOAT32
    has_one_multiplier = np.size(call["multiplier"]) == np.size(call["shift"]) == 1
    return FLOAT32 if target == "tflite-micro-2026.09" and is_matrix and has_one_multiplier else FLOAT64


def _operands(builder: Builder, call: Call, filters: Array, channel_axis: int) -> LayerTensors:
    """Add a layer's input, weights and bias to the graph. `filters` is the weights' data in TFLite's order.

    If the call has a multiplier and a shift, the tensors get scales that the runtime turns into just those.
    """
    x, weights, bias = real_valued(call["x"]), real_valued(call["weights"]), call["bias"]
    require_elements(filters)
    is_matrix = call.operator == "fully_connected"
    add_input = builder.input if is_matrix else lambda x: builder.image(call, x)
    if not isinstance(x, QTensor) or not isinstance(weights, QTensor):
        bias = np.zeros(filters.shape[channel_axis]) if bias is None else bias
        constants = [builder.graph.constant(values.astype(FLOAT32)) for values in (filters, bias)]
        return LayerTensors(add_input(x), constants[0], constants[1], FLOAT32)

    if (x.dtype == np.uint8) != (weights.dtype == np.uint8):
        raise NotImplementedError("TFLite has uint8 weights for uint8 input, and int8 weights for signed input")
    if weights.dtype == np.int8 and weights.quant.offset and not is_matrix:
        raise NotImplementedError("TFLite's convolutions take no zero point for int8 weights")
    output: Quant = call["quant"] or x.quant
    input_scale, weight_scales = float(x.quant.scale), np.atleast_1d(weights.quant.scale)
    if call["multiplier"] is not None:
        input_scale, weight_scales = layer_scales(
            call["multiplier"], call["shift"], input_scale, float(output.scale), is_matrix, _scale_product_type(call)
        )
        if weight_scales.size > 1 and weights.quant.offset:
            raise NotImplementedError("TFLite has a multiplier for each channel only with symmetric weights")

    graph = builder.graph
    quantization = graph.quantization(weight_scales, weights.quant.offset, channel_axis)
    weights_tensor = graph.constant(filters, Quantization=quantization)
    bias = np.zeros(filters.shape[channel_axis], np.int64) if bias is None else bias
    is_wide = x.quant.data_type is DataType.QSYMM16 and bias.dtype.name != "int32"
    with np.errstate(all="ignore"):
        bias_tensor = graph.constant(bias.astype(np.int64 if is_wide else np.int32), input_scale * weight_scales)
    x = QTensor(x.data, Quant(x.quant.data_type, input_scale, x.quant.offset))
    return LayerTensors(add_input(x), weights_tensor, bias_tensor, output)


def _bias_type(call: Call) -> dict[str, int]:
    """The option that says that int16 input has an int32 bias. LiteRT 2.3 does not go by the bias's own type."""
    has_narrow_bias = call["bias"] is not None and call["bias"].dtype.name == "int32"
    return {"QuantizedBiasType": _INT32_TENSOR} if has_narrow_bias and call["x"].dtype == np.int16 else {}


def _channels_last(call: Call) -> Array:
    """The weights as OHWI, or for a depthwise convolution 1HWC."""
    weights: Array = np.asarray(call["weights"])
    weights = weights.reshape((1,) * (4 - weights.ndim) + weights.shape)
    return geometry.as_nhwc(weights, call["layout"])


def _convolution(builder: Builder, call: Call, is_depthwise: bool) -> GraphTensor:
    """Add a CONV_2D or DEPTHWISE_CONV_2D layer. Padding that is neither SAME nor VALID becomes a PAD before it."""
    filters = _channels_last(call)
    channel_axis = 3 if is_depthwise else 0
    x, weights, bias, element = _operands(builder, call, filters, channel_axis)
    window = geometry.sliding(x.shape[1:3], filters.shape[1:3], call["stride"], call["padding"], call["dilation"])
    shape = output_shape(x.shape[0], window, filters.shape[channel_axis])
    padding = named_padding(window, call["padding"])
    if padding is None:
        x, padding = builder.padded(x, borders_read(window)), VALID

    options = {"Padding": padding, "DilationHFactor": window[0].dilation, "DilationWFactor": window[1].dilation}
    options |= strides(window) | fused_activation(call)
    if is_depthwise:
        options["DepthMultiplier"] = shape[3] // x.shape[3]
    else:
        options |= _bias_type(call)
    name = "DEPTHWISE_CONV_2D" if is_depthwise else "CONV_2D"
    return builder.within_bounds(builder.operator(name, [x, weights, bias], shape, element, **options), call)


def conv2d(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a CONV_2D layer. That has no option for groups: they follow from the shapes."""
    return _convolution(builder, call, is_depthwise=False)


def depthwise_conv2d(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a DEPTHWISE_CONV_2D layer."""
    return _convolution(builder, call, is_depthwise=True)


def deconv2d(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a TRANSPOSE_CONV layer, padded and cropped if its padding is not SAME."""
    filters = _channels_last(call)
    x, weights, bias, element = _operands(builder, call, filters, 0)
    window = geometry.transposed(
        x.shape[1:3], filters.shape[1:3], call["stride"], call["padding"], call["output_padding"]
    )
    shape = output_shape(x.shape[0], window, len(filters))

    def transpose_conv(x: GraphTensor, shape: geometry.Shape, padding: int) -> GraphTensor:
        options = {"Padding": padding, **strides(window), **fused_activation(call), **_bias_type(call)}
        return builder.operator(
            "TRANSPOSE_CONV", [builder.integers(shape), weights, x, bias], shape, element, **options
        )

    # TRANSPOSE_CONV takes the padding of the convolution that would undo it.
    undoing = [axis._replace(length=axis.outputs, outputs=axis.length) for axis in window]
    if all(axis.before >= 0 for axis in window) and named_padding((undoing[0], undoing[1])) == SAME:
        return builder.within_bounds(transpose_conv(x, shape, SAME), call)

    # Otherwise compute it uncut, on an input with enough zeros around it to reach every output, and cut that.
    rows, columns = (_zeros_needed(axis) for axis in window)
    x = builder.padded(x, (rows, columns))
    height, width = (axis.span(length) for axis, length in zip(window, x.shape[1:3], strict=True))
    whole = transpose_conv(x, (shape[0], height, width, shape[3]), VALID)
    top, left = (axis.before + zeros[0] * axis.stride for axis, zeros in zip(window, (rows, columns), strict=True))
    return builder.within_bounds(builder.cropped(whole, (0, top, left, 0), shape), call)


def _zeros_needed(axis: geometry.Axis) -> geometry.Pair:
    """Input positions to add at each end, where the output is grown and not cut."""
    return max(-(axis.before // axis.stride), 0), max(-(axis.after // axis.stride), 0)


def fully_connected(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a FULLY_CONNECTED layer."""
    matrix = np.asarray(call["weights"])
    x, weights, bias, element = _operands(builder, call, matrix, 0)
    outputs, inputs = matrix.shape
    keeps_axes = x.shape[-1] == inputs
    shape = (*x.shape[:-1], outputs) if keeps_axes else (x.shape[0], outputs)
    options = {"KeepNumDims": keeps_axes and len(shape) != 2, **fused_activation(call), **_bias_type(call)}
    y = builder.operator("FULLY_CONNECTED", [x, weights, bias], shape, element, **options)
    return builder.within_bounds(y, call)


def _product_shape(left: geometry.Shape, right: geometry.Shape) -> geometry.Shape:
    """The shape of the matrix product of tensors with these shapes."""
    return (*np.broadcast_shapes(left[:-2], right[:-2]), left[-2], right[-1])


def _swapped(shape: geometry.Shape) -> geometry.Shape:
    """The shape with its last two axes exchanged."""
    return (*shape[:-2], shape[-1], shape[-2])


def matmul(builder: Builder, call: Call) -> GraphTensor:
    """Add the call as a BATCH_MATMUL to int32. That ignores zero points, so their terms are further products."""
    if call["a"].dtype != np.int8 or call["b"].dtype != np.int8:
        raise NotImplementedError("BATCH_MATMUL gives int32 only from int8")
    unit = Quant(DataType.QASYMM8_SIGNED, 1)
    a, b = (builder.input(QTensor(call[name].data, unit)) for name in ("a", "b"))
    a_zero, b_zero, depth = call["a"].quant.offset, call["b"].quant.offset, a.shape[-1]

    def filled(shape: geometry.Shape, value: int) -> GraphTensor:
        return GraphTensor(builder.graph.constant(QTensor(np.full(shape, value), unit)), shape, unit)

    def product(left: GraphTensor, right: GraphTensor) -> GraphTensor:
        return builder.operator("BATCH_MATMUL", [left, right], _product_shape(left.shape, right.shape), INT32)

    y = product(a, b)
    if a_zero or b_zero:
        row, column = filled((1, depth), a_zero), filled((depth, 1), b_zero)
        for name, term in (("SUB", product(row, b)), ("SUB", product(a, column)), ("ADD", product(row, column))):
            y = builder.operator(name, [y, term], y.shape, INT32)
    return y


def batch_matmul(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a BATCH_MATMUL layer."""
    a, b = builder.input(real_valued(call["a"])), builder.input(real_valued(call["b"]))
    options = {"AdjX": bool(call["transpose_a"]), "AdjY": bool(call["transpose_b"])}
    left, right = (_swapped(x.shape) if swap else x.shape for x, swap in zip((a, b), options.values(), strict=True))
    return builder.operator("BATCH_MATMUL", [a, b], _product_shape(left, right), output_element(call, a), **options)


TRANSLATIONS = {
    function.__name__: function
    for function in (conv2d, depthwise_conv2d, deconv2d, fully_connected, matmul, batch_matmul)
}
