"""Edge cases of the layers with weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import geometry
from ...formats import DataType, QTensor, Quant
from ...geometry import TO_NHWC, Shape, in_layout
from ...multiplier import layer_multiplier, layer_scale
from ..calls import Call
from ..draw import WIDTHS, Draw, thresholds
from . import Arguments
from .common import (
    draw_image,
    draw_padding,
    draw_size,
)

WEIGHTED_PINS = ("source_quant", "other_quant", "per_channel", "channels", "bias")


def draw_weights(draw: Draw, x: Any, shape: Shape, channel_axis: int) -> Any:
    if not hasattr(x, "quant"):
        return draw.floats(DataType.F16 if x.itemsize == 2 else DataType.F32, shape)
    data_type = DataType.QSYMM8_PER_CHANNEL if draw.pick("per_channel", (False, False, True)) else x.quant.data_type
    return draw.tensor(draw.pinned("other_quant", lambda: draw.quant(data_type, shape[channel_axis])), shape)


def _output_quant(draw: Draw, x: Quant, weights: Quant, depth: int) -> Quant:
    """An output scale, chosen by how many units of the sum make one step."""
    spreading = 2.0 ** round(math.log2(math.sqrt(max(depth, 1)) * 100))
    styles: list[Callable[[], float]] = [
        lambda: spreading * draw.scale(-1, 0),  # typical sums fill the output's range
        lambda: spreading * draw.scale(-2, 0),
        lambda: 2,  # every other sum is a tie
        lambda: draw.choice((2, 4, 8)),
        lambda: draw.scale(19, 22) * 1.1,  # the multiplier's last bits move a threshold
        lambda: draw.scale(-1, 3),  # near and above a multiplier of 1
    ]
    return draw.quant(x.data_type, scale=float(x.scale * np.max(weights.scale)) * draw.choice(styles)())


def _aimed_bias(draw: Draw, call: Call, channels: int) -> Any:
    """A bias that puts one sum of each channel at a rounding threshold."""
    quant, noise = call["quant"], draw.noise()
    multiplier, shift = layer_multiplier(layer_scale(call["x"].quant.scale, call["weights"].quant.scale, quant.scale))
    low, high = quant.data_type.min - quant.offset, quant.data_type.max - quant.offset - 1
    aims = thresholds(noise, channels, multiplier * 0.5 ** (shift + 31.0), shift, low, high)
    plan, terms = call.plan(), call.definition.terms
    assert terms
    window = plan.window
    for channel in range(channels):
        if window:
            index = in_layout((0, window[0].outputs // 2, window[1].outputs // 2, channel), call["layout"])
        else:
            index = (*[0] * (len(call["x"].shape) - 1), channel)
        aims[channel] -= terms(plan, index).weighted_sum()
    return aims.clip(-(2**30), 2**30).astype(np.int32)


def with_stage(draw: Draw, operator: str, arguments: Arguments, channels: int) -> Arguments:
    x, weights = arguments["x"], arguments["weights"]
    if operator != "deconv2d":
        arguments["activation"] = draw.pick("activation", (None, None, None, "relu", "relu6", "relu6", "relu_n1_to_1"))
    with_bias = draw.pick("bias", (False, True, True, True))
    if not hasattr(x, "quant"):
        return arguments | {"bias": draw_weights(draw, x, (channels,), 0) if with_bias else None}
    depth = weights.data.size // max(channels, 1)
    arguments["quant"] = draw.pinned("quant", lambda: _output_quant(draw, x.quant, weights.quant, depth)) or x.quant
    if arguments.get("activation") in ("relu6", "relu_n1_to_1") and not draw.pins.keys() & {"quant", "source_quant"}:
        # Change the unit of input and output alike, so that the activation's bounds lie some tens of steps apart.
        factor = 2.0 ** round(math.log2(0.04 / arguments["quant"].scale))
        source, arguments["quant"] = (
            Quant(q.data_type, q.scale * factor, q.offset) for q in (x.quant, arguments["quant"])
        )
        arguments["x"] = QTensor(x.data, source)
    if not with_bias:
        return arguments
    if draw.one_in(4):
        return arguments | {"bias": draw.integers((channels,), -5000, 5000).astype(np.int32)}
    return arguments | {"bias": _aimed_bias(draw, Call(operator, **arguments, target=draw.pins["target"]), channels)}


def draw_convolution(draw: Draw, operator: str) -> Arguments:
    layout, size = (
        draw.pick("layout", list(TO_NHWC)),
        geometry.pair("size", draw_size(draw, [(1, 1), (3, 3), (3, 3), (), ()])),
    )
    arguments: Arguments = {"stride": draw.pair("stride", 1, 3) if draw.one_in(2) else draw.pick("stride", (1, 2))}
    if operator == "deconv2d":
        arguments["output_padding"] = draw.pick("output_padding", (0, 0, 0, 1, (1, 0, 0, 1), (0, 2)))
        least = size
    else:
        arguments["dilation"] = draw.pick("dilation", (1, 1, 1, 2, (1, 2), (3, 2)))
        least = tuple(
            (n - 1) * d + 1 for n, d in zip(size, geometry.pair("dilation", arguments["dilation"]), strict=True)
        )  # type: ignore[assignment]
    arguments |= {"padding": draw_padding(draw, size, names=operator != "deconv2d"), "layout": layout}
    depthwise = operator == "depthwise_conv2d"
    x, depth = draw_image(draw, operator, layout, least, WIDTHS[:7] if depthwise else (1, 2, 3, 4, 8, 17), spare=3)
    if depthwise:
        channels = draw.pinned("channels", lambda: depth * draw.choice((1, 1, 1, 2, 3)))
        weights = draw_weights(draw, x, in_layout((1, *size, channels), layout)[1:], TO_NHWC[layout][3] - 1)
    else:
        channels = draw.pick("channels", WIDTHS)
        weights = draw_weights(draw, x, in_layout((channels, *size, depth), layout), 0)
    return with_stage(draw, operator, {"x": x, "weights": weights, **arguments}, channels)


def draw_depth(draw: Draw) -> int:
    return draw.choice((*WIDTHS, 2, 300))  # 300 products can pass 2**24
