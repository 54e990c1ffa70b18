"""Pooling, the mean and resizing, as ONNX nodes. ONNX's images are NCHW."""

import math
from collections.abc import Sequence

import numpy as np

from ...call import Call
from ...geometry import TO_NHWC, Axis
from ...plan import AnyPlan
from .builder import MICROSOFT, Builder


def input_as_nchw(builder: Builder, plan: AnyPlan) -> str:
    """Add the call's image as an input, and transpose it if it is NHWC."""
    x = builder.input("x", plan.operands["x"])
    return x if plan.layout == "NCHW" else builder.transposed(x, (0, 3, 1, 2))


def in_call_layout(builder: Builder, plan: AnyPlan, y: str) -> str:
    """Transpose an NCHW result if the call's layout is NHWC."""
    return y if plan.layout == "NCHW" else builder.transposed(y, TO_NHWC["NCHW"])


def window_attributes(window: Sequence[Axis]) -> dict[str, list[int]]:
    """A window's size, strides and padding, as the attributes of an ONNX node."""
    return {
        "kernel_shape": [axis.size for axis in window],
        "strides": [axis.stride for axis in window],
        "pads": [axis.before for axis in window] + [axis.after for axis in window],
    }


def _with_quants(builder: Builder, plan: AnyPlan, x: str) -> list[str]:
    """The inputs of a QLinear operator of one tensor."""
    return [x, *builder.quant(plan.operands["x"].quant), *builder.quant(plan.output.quant)]


def pool2d(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a MaxPool, an AveragePool or a QLinearAveragePool."""
    p, x = plan.parameters, input_as_nchw(builder, plan)
    attributes = {**window_attributes(p.window), "ceil_mode": int(call["ceil_mode"])}
    if p.kind == "l2":
        raise NotImplementedError("ONNX's LpPool does not divide by the window's size")
    if p.kind == "max":
        if p.requantizes:
            raise NotImplementedError("ONNX's MaxPool does not requantize")
        return in_call_layout(builder, plan, builder.node("MaxPool", [x], "", **attributes))
    attributes["count_include_pad"] = int(not p.exclude_padding)
    if p.quants:
        y = builder.node("QLinearAveragePool", _with_quants(builder, plan, x), MICROSOFT, **attributes)
    else:
        y = builder.node("AveragePool", [x], "", **attributes)
    return in_call_layout(builder, plan, y)


def mean(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a ReduceMean or, if quantized, a QLinearGlobalAveragePool of an image made of the axes to average."""
    p, x = plan.parameters, builder.input("x", plan.operands["x"])
    if not p.quants:
        axes = builder.constant("axes", p.axes, np.int64)
        return builder.node("ReduceMean", [x, axes], keepdims=int(call["keepdims"]), noop_with_empty_axes=1)
    order = [*(axis for axis in range(len(p.shape)) if axis not in p.axes), *p.axes]
    is_image = len(p.shape) == 4 and p.axes == (2, 3)
    image = p.shape if is_image else (1, math.prod(plan.output.shape), 1, p.inputs_for_each)
    x = builder.reshaped(builder.transposed(x, order), [p.shape[axis] for axis in order], image)
    y = builder.node("QLinearGlobalAveragePool", _with_quants(builder, plan, x), MICROSOFT)
    return builder.reshaped(y, (*image[:2], 1, 1), plan.output.shape)


def resize2d(builder: Builder, call: Call, plan: AnyPlan) -> str:
    """Add a Resize, which takes either layout as it is."""
    if plan.parameters.requantizes or (call["align_corners"] and call["half_pixel"]):
        raise NotImplementedError("ONNX's Resize does not requantize, and takes one alignment")
    coordinates = "align_corners" if call["align_corners"] else "half_pixel" if call["half_pixel"] else "asymmetric"
    return builder.node(
        "Resize",
        [builder.input("x", plan.operands["x"]), "", "", builder.constant("sizes", plan.output.shape, np.int64)],
        mode="nearest" if call["kind"] == "nearest" else "linear",
        coordinate_transformation_mode=coordinates,
        nearest_mode="floor" if coordinates == "asymmetric" else "round_prefer_ceil",
    )
