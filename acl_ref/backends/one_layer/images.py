"""The operators on images that have no weights."""

import numpy as np

from ... import geometry
from ...oracle.calls import Call
from ..tflite_writer import VALID
from .builder import Builder, Node, fused_activation, output_element
from .windows import borders_read, named_padding, output_shape, strides

_POOLS = {"max": "MAX_POOL_2D", "avg": "AVERAGE_POOL_2D", "l2": "L2_POOL_2D"}
_RESIZES = {"nearest": "RESIZE_NEAREST_NEIGHBOR", "bilinear": "RESIZE_BILINEAR"}


def pool2d(builder: Builder, call: Call) -> Node:
    x = builder.image(call)
    batch, height, width, channels = x.shape
    size = (height, width) if call["size"] is None else geometry.pair("size", call["size"])
    window = geometry.sliding((height, width), size, call["stride"], call["padding"], 1, bool(call["ceil_mode"]))
    x, padding = _padded_for_pooling(builder, call, x, window)

    shape, element = output_shape(batch, window, channels), output_element(call, x)
    options = {"FilterHeight": size[0], "FilterWidth": size[1], "Padding": padding, **strides(window)}
    y = builder.operator(_POOLS[call["kind"]], [x], shape, x.element, **options, **fused_activation(call))
    if element != x.element:  # a pool itself would ignore another quantization
        if call["activation"]:
            raise NotImplementedError("TFLite's pools cannot requantize before their activation")
        y = builder.operator("QUANTIZE", [y], shape, element)
    return builder.within_bounds(y, call)


def _padded_for_pooling(builder: Builder, call: Call, x: Node, window: geometry.Window) -> tuple[Node, int]:
    """The pool's input and its padding option. TFLite's own padding never counts in an average."""
    named, borders = named_padding(window, None if call["ceil_mode"] else call["padding"]), borders_read(window)
    counts_padding = call["kind"] != "max" and not call["exclude_padding"] and np.any(borders)
    if named is not None and not counts_padding:
        return x, named
    if call["kind"] == "max":
        lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
        return builder.padded(x, borders, lowest), VALID
    if counts_padding and all(after <= axis.after for (_, after), axis in zip(borders, window, strict=True)):
        return builder.padded(x, borders), VALID
    raise NotImplementedError("TFLite leaves positions out of an average only where its SAME padding puts them")


def upsample2d(builder: Builder, call: Call) -> Node:
    x = builder.image(call)
    batch, height, width, channels = x.shape
    down, across = geometry.pair("stride", call["stride"])
    shape = (batch, (height - 1) * down + 1, (width - 1) * across + 1, channels)
    operands = [builder.integers([1, down, across, 1]), builder.scalar_like(x, x.zero_point)]
    y = builder.operator("DILATE", [x, *operands], shape, x.element)
    return builder.padded(y, geometry.borders("padding", call["padding"]))


def resize2d(builder: Builder, call: Call) -> Node:
    x, size = builder.image(call), geometry.pair("size", call["size"])
    if output_element(call, x) != x.element:
        raise NotImplementedError("TFLite's resizes do not requantize")
    options = {"AlignCorners": bool(call["align_corners"]), "HalfPixelCenters": bool(call["half_pixel"])}
    shape = (x.shape[0], *size, x.shape[3])
    return builder.operator(_RESIZES[call["kind"].lower()], [x, builder.integers(size)], shape, x.element, **options)


TRANSLATIONS = {function.__name__: function for function in (pool2d, upsample2d, resize2d)}
