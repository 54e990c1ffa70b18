"""The layers with weights, the matrix products and the output stage, as ONNX nodes."""

import math

import numpy as np

from ...call import Call
from ...checks import Array
from ...formats import Quant
from ...geometry import as_nhwc, from_layout
from ...operators.depthwise_conv2d import as_hwc
from ...parameters.stage import FLOAT
from ...plan import AnyPlan
from .builder import MICROSOFT, Builder
from .images import in_call_layout, input_as_nchw, window_attributes


def _weights(builder: Builder, plan: AnyPlan, arranged: Array) -> list[str]:
    """The weights, with their scale and zero point if they are quantized."""
    if getattr(plan.parameters, "rescale", None) is not None:
        raise NotImplementedError("ONNX has no integer multiplier and shift")
    weights = plan.operands["weights"]
    return [builder.constant("weights", arranged, weights.dtype), *builder.quant(weights.quant)]


def _bias(builder: Builder, plan: AnyPlan) -> list[str]:
    """Add the call's bias as a constant. Returns a list of its name, which is empty if there is no bias."""
    bias = plan.operands.get("bias")
    return [builder.constant("bias", bias.data, bias.dtype)] if bias else []


def _convolution(builder: Builder, plan: AnyPlan, oihw: Array, groups: int) -> str:
    """Add a Conv or a QLinearConv with these filters."""
    x = [input_as_nchw(builder, plan), *builder.quant(plan.operands["x"].quant)]
    inputs = [*x, *_weights(builder, plan, oihw), *builder.quant(plan.output.quant), *_bias(builder, plan)]
    assert plan.window
    attributes = window_attributes(plan.window) | {"dilations": [axis.dilation for axis in plan.window]}
    y = builder.node("QLinearConv" if plan.output.quant else "Conv", inputs, "", group=groups, **attributes)
    return in_call_layout(builder, plan, y)


def conv2d(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add the nodes of a convolution."""
    ohwi = as_nhwc(plan.operands["weights"].data, call["layout"])
    return _convolution(builder, plan, ohwi.transpose(0, 3, 1, 2), call["groups"])


def depthwise_conv2d(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a depthwise convolution, as a convolution with a group for each input channel."""
    channels = from_layout(plan.operands["x"].data.shape, call["layout"])[3]
    hwc = as_hwc(plan.operands["weights"].data, call["layout"], channels)
    return _convolution(builder, plan, hwc.transpose(2, 0, 1)[:, np.newaxis], channels)


def deconv2d(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a ConvTranspose of floats."""
    if plan.output.quant:
        raise NotImplementedError("ONNX has no quantized ConvTranspose")
    assert plan.window
    iohw = as_nhwc(plan.operands["weights"].data, call["layout"]).transpose(3, 0, 1, 2)
    if any(axis.before < 0 or -axis.after >= axis.stride for axis in plan.window):
        raise NotImplementedError("ONNX's output padding is at the end, and smaller than the stride")
    # Negative padding at the end is ONNX's output padding.
    window = tuple(axis._replace(after=max(axis.after, 0)) for axis in plan.window)
    attributes = window_attributes(window) | {"output_padding": [max(-axis.after, 0) for axis in plan.window]}
    inputs = [input_as_nchw(builder, plan), *_weights(builder, plan, iohw), *_bias(builder, plan)]
    return in_call_layout(builder, plan, builder.node("ConvTranspose", inputs, "", **attributes))


def fully_connected(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a Gemm or a QLinearMatMul. The latter has no bias, so a quantized layer with one is ONNX Runtime's QGemm."""
    source, matrix, shape = plan.operands["x"], plan.operands["weights"].data, plan.output.shape
    rows, (columns, depth) = math.prod(shape[:-1]), matrix.shape
    x = [builder.reshaped(builder.input("x", source), source.data.shape, (rows, depth)), *builder.quant(source.quant)]
    out, bias = builder.quant(plan.output.quant), _bias(builder, plan)
    if not out:
        y = builder.node("Gemm", [*x, *_weights(builder, plan, matrix), *bias], transB=1)
    elif bias:
        y = builder.node("QGemm", [*x, *_weights(builder, plan, matrix), *bias, *out], MICROSOFT, transB=1)
    else:
        y = builder.node("QLinearMatMul", [*x, *_weights(builder, plan, matrix.T), *out])
    return builder.reshaped(y, (rows, columns), shape)


def batch_matmul(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a MatMul or a QLinearMatMul of two inputs."""

    def factor(name: str) -> list[str]:
        operand = plan.operands[name]
        x, rank = builder.input(name, operand), operand.data.ndim
        if call[f"transpose_{name}"]:
            x = builder.transposed(x, [*range(rank - 2), rank - 1, rank - 2])
        if operand.quant and operand.quant.per_channel and rank > 2:
            raise NotImplementedError("the ONNX back end has no scale for each column of a batch of matrices")
        return [x, *builder.quant(operand.quant)]

    a, b = factor("a"), factor("b")
    return builder.node("QLinearMatMul" if plan.output.quant else "MatMul", [*a, *b, *builder.quant(plan.output.quant)])


def matmul(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a MatMulInteger."""
    factors = [builder.input(name, operand) for name, operand in plan.operands.items()]
    zero_points = [builder.constant("zero_point", operand.offset, operand.dtype) for operand in plan.operands.values()]
    return builder.node("MatMulInteger", [*factors, *zero_points])


def output_stage(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a QGemm of zeros whose bias is the accumulators, since ONNX has no output stage on its own."""
    if plan.entry.mode != FLOAT:
        raise NotImplementedError(f"ONNX has no {plan.entry.mode} stage")
    shape, dtype, size = plan.output.shape, plan.output.dtype, math.prod(plan.output.shape)
    sums = builder.input("acc", plan.operands["acc"])
    if bias := _bias(builder, plan):
        sums = builder.node("Add", [sums, *bias])
    unit = builder.quant(Quant(plan.entry.out, 1.0))
    a = [builder.constant("zero", [[0]], dtype), builder.constant("scale", plan.parameters.multiplier), unit[1]]
    b = [builder.constant("zeros", np.zeros((1, size)), dtype), *unit]
    out = builder.quant(Quant(plan.entry.out, 1.0, plan.parameters.offset))
    y = builder.node("QGemm", [*a, *b, builder.reshaped(sums, shape, (size,)), *out], MICROSOFT)
    return builder.reshaped(y, (1, size), shape)
