"""Edge-case arguments for pooling, upsampling and the operators with weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import geometry
from ..formats import BYTE_TYPES, DataType, QTensor, Quant
from ..geometry import TO_NHWC, Shape, in_layout
from ..multiplier import layer_multiplier
from .calls import Call
from .draw import WIDTHS, Draw, thresholds
from .elementwise_cases import Arguments, related_quant, source_quant, type_pair
from .terms import WINDOWED, terms, weighted_sum, window_of


def _input(draw: Draw, kind: DataType, shape: Shape) -> Any:
    return draw.floats(kind, shape) if kind.is_float else draw.tensor(source_quant(draw, kind), shape)


def _image(draw: Draw, operator: str, layout: str, least: Shape, channels: Shape, spare: int = 5) -> tuple[Any, int]:
    """An input of at least (height, width), and its channel count."""
    kind = type_pair(draw, operator)[0]
    if kind.is_float and draw.one_in(2):  # quantized rows are what this library is about
        kind = type_pair(draw, operator)[0]

    def shape() -> Shape:
        wide = 16 if layout == "NCHW" and operator == "pool2d" and draw.one_in(2) else 0  # its vectors run along rows
        height, width = least[0] + draw.integer(0, spare), least[1] + draw.integer(0, spare) + wide
        return in_layout((draw.choice((1, 1, 2)), height, width, draw.choice(channels)), layout)

    x = _input(draw, kind, draw.pinned("shape", shape))
    return x, x.shape[TO_NHWC[layout][3]] if len(x.shape) == 4 else 1


def _padding(draw: Draw, size: Shape, names: bool = True) -> Any:
    def any_form() -> Any:
        style = draw.integer(0, 3)
        if style == 0 or (style == 1 and names):
            return (0, "same")[style]
        return tuple(draw.integer(0, min(taps - 1, 3)) for taps in size for _ in range(2))

    return draw.pinned("padding", any_form)


def _size(draw: Draw, sizes: list[Any]) -> Any:
    return draw.pinned("size", lambda: draw.choice(sizes) or (draw.integer(1, 5), draw.integer(1, 5)))


def pool2d(draw: Draw) -> Arguments:
    layout, size = draw.pick("layout", list(TO_NHWC)), _size(draw, [(2, 2), (3, 3), (2, 2), (3, 3), (), (), (), (2, 9)])
    if "size" not in draw.pins and "padding" not in draw.pins and draw.one_in(10):
        size = None
    taps = (1, 1) if size is None else geometry.pair("size", size)
    if draw.pins.get("kind") == "l2":
        draw = Draw(draw.integer, {"source_type": DataType.F32, **draw.pins})
    x, _ = _image(draw, "pool2d", layout, taps, WIDTHS if layout == "NHWC" else (1, 2, 3))
    quant = getattr(x, "quant", None)
    return {
        "x": x,
        "kind": draw.pick("kind", ("max", "avg", "avg") if quant else ("max", "avg", "l2")),
        "size": size,
        "stride": draw.pinned("stride", lambda: (draw.integer(1, 3), draw.choice((1, 1, 2, 2, 3)))),
        "padding": _padding(draw, taps),
        "exclude_padding": draw.pick("exclude_padding", (True, True, False)),
        "ceil_mode": draw.pick("ceil_mode", (False, False, True)),
        "layout": layout,
        "quant": draw.pinned(
            "quant", lambda: related_quant(draw, quant.data_type, quant) if quant and draw.integer(0, 2) else None
        ),
    }


def upsample2d(draw: Draw) -> Arguments:
    layout = draw.pick("layout", list(TO_NHWC))
    x, _ = _image(draw, "upsample2d", layout, (1, 1), (1, 3, 17))
    return {
        "x": x,
        "stride": draw.pair("stride", 1, 3),
        "padding": _padding(draw, (3, 3), names=False),
        "layout": layout,
    }


def _weights(draw: Draw, x: Any, shape: Shape, channel_axis: int) -> Any:
    if not hasattr(x, "quant"):
        return draw.floats(DataType.F16 if x.itemsize == 2 else DataType.F32, shape)
    kind = DataType.QSYMM8_PER_CHANNEL if draw.pick("per_channel", (False, False, True)) else x.quant.data_type
    return draw.tensor(draw.pinned("other_quant", lambda: draw.quant(kind, shape[channel_axis])), shape)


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
    multiplier, shift = layer_multiplier(call["x"].quant.scale, call["weights"].quant.scale, quant.scale)
    low, high = quant.data_type.min - quant.offset, quant.data_type.max - quant.offset - 1
    aims = thresholds(noise, channels, multiplier * 0.5 ** (shift + 31.0), shift, low, high)
    window = window_of(call) if call.operator in WINDOWED else None
    for channel in range(channels):
        if window:
            index = in_layout((0, window[0].outputs // 2, window[1].outputs // 2, channel), call["layout"])
        else:
            index = (*[0] * (len(call["x"].shape) - 1), channel)
        aims[channel] -= weighted_sum(call, terms(call, index, window))
    return aims.clip(-(2**30), 2**30).astype(np.int32)


def _with_ending(draw: Draw, operator: str, arguments: Arguments, channels: int) -> Arguments:
    x, weights = arguments["x"], arguments["weights"]
    if operator != "deconv2d":
        arguments["activation"] = draw.pick("activation", (None, None, None, "relu", "relu6", "relu6", "relu_n1_to_1"))
    with_bias = draw.pick("bias", (False, True, True, True))
    if not hasattr(x, "quant"):
        return arguments | {"bias": _weights(draw, x, (channels,), 0) if with_bias else None}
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
    return arguments | {"bias": _aimed_bias(draw, Call(operator, **arguments), channels)}


def _convolution(draw: Draw, operator: str) -> Arguments:
    layout, size = (
        draw.pick("layout", list(TO_NHWC)),
        geometry.pair("size", _size(draw, [(1, 1), (3, 3), (3, 3), (), ()])),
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
    arguments |= {"padding": _padding(draw, size, names=operator != "deconv2d"), "layout": layout}
    depthwise = operator == "depthwise_conv2d"
    x, depth = _image(draw, operator, layout, least, WIDTHS[:7] if depthwise else (1, 2, 3, 4, 8, 17), spare=3)
    if depthwise:
        channels = draw.pinned("channels", lambda: depth * draw.choice((1, 1, 1, 2, 3)))
        weights = _weights(draw, x, in_layout((1, *size, channels), layout)[1:], TO_NHWC[layout][3] - 1)
    else:
        channels = draw.pick("channels", WIDTHS)
        weights = _weights(draw, x, in_layout((channels, *size, depth), layout), 0)
    return _with_ending(draw, operator, {"x": x, "weights": weights, **arguments}, channels)


def conv2d(draw: Draw) -> Arguments:
    return _convolution(draw, "conv2d")


def depthwise_conv2d(draw: Draw) -> Arguments:
    return _convolution(draw, "depthwise_conv2d")


def deconv2d(draw: Draw) -> Arguments:
    return _convolution(draw, "deconv2d")


def _depth(draw: Draw) -> int:
    return draw.choice((*WIDTHS, 2, 300))  # 300 products can pass 2**24


def fully_connected(draw: Draw) -> Arguments:
    shape = draw.pinned("shape", lambda: (draw.integer(1, 5), _depth(draw)))
    x, channels = _input(draw, type_pair(draw, "fully_connected")[0], shape), draw.pick("channels", WIDTHS)
    return _with_ending(
        draw, "fully_connected", {"x": x, "weights": _weights(draw, x, (channels, shape[-1]), 0)}, channels
    )


def matmul(draw: Draw) -> Arguments:
    shape = draw.pinned("shape", lambda: (*draw.choice([(), (), (2,)]), draw.integer(1, 5), _depth(draw)))
    a = _input(draw, type_pair(draw, "matmul")[0], shape)
    other = draw.pinned(
        "other_shape", lambda: (*draw.choice([(), shape[:-2]]), shape[-1], draw.pick("channels", WIDTHS))
    )
    return {"a": a, "b": draw.tensor(draw.pinned("other_quant", lambda: draw.quant(draw.choice(BYTE_TYPES))), other)}
