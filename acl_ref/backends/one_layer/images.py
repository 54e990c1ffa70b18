"""The operators on images that have no weights."""

import numpy as np

from ... import geometry
from ...call import Call
from ..tflite_writer import SAME, VALID
from .builder import Builder, GraphTensor, fused_activation, output_element
from .windows import borders_read, named_padding, output_shape, strides

_POOLS = {"max": "MAX_POOL_2D", "avg": "AVERAGE_POOL_2D", "l2": "L2_POOL_2D"}
_RESIZES = {"nearest": "RESIZE_NEAREST_NEIGHBOR", "bilinear": "RESIZE_BILINEAR"}


def pool2d(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a pooling layer, with whatever padding and clamps it needs around it."""
    x = builder.image(call)
    size = (x.shape[1], x.shape[2]) if call["size"] is None else geometry.pair("size", call["size"])
    window = geometry.sliding(x.shape[1:3], size, call["stride"], call["padding"], 1, bool(call["ceil_mode"]))
    y, element = _pooled(builder, call, x, window), output_element(call, x)
    if element != x.element:  # a pool itself would ignore another quantization
        if call["activation"]:
            raise NotImplementedError("TFLite's pools cannot requantize before their activation")
        y = builder.operator("QUANTIZE", [y], y.shape, element)
    return builder.within_bounds(y, call)


def _pooled(builder: Builder, call: Call, x: GraphTensor, window: geometry.Window) -> GraphTensor:
    """Add the layers that pool x with this window.

    An average never counts TFLite's own SAME padding, and always counts what a PAD layer adds. The call's
    `exclude_padding` therefore decides which of the two can state its padding.
    """

    def pool(x: GraphTensor, window: geometry.Window, padding: int) -> GraphTensor:
        options = {"FilterHeight": window[0].size, "FilterWidth": window[1].size, "Padding": padding}
        options |= strides(window) | fused_activation(call)
        shape = output_shape(x.shape[0], window, x.shape[3])
        return builder.operator(_POOLS[call["kind"]], [x], shape, x.element, **options)

    named, borders = named_padding(window, None if call["ceil_mode"] else call["padding"]), borders_read(window)
    if call["kind"] != "max" and not call["exclude_padding"] and np.any(borders):
        if any(after > axis.after for (_, after), axis in zip(borders, window, strict=True)):
            raise NotImplementedError("TFLite cannot count padding in an average and also leave a window partial")
        return pool(builder.padded(x, borders), window, VALID)
    if named is not None:
        return pool(x, window, named)
    if call["kind"] == "max":
        lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
        return pool(builder.padded(x, borders, lowest), window, VALID)

    # SAME at stride 1 has a window centred on every pixel. The call's may be among those.
    centred = geometry.sliding(x.shape[1:3], (window[0].size, window[1].size), 1, "same")
    if np.any(np.greater(borders, borders_read(centred))):
        raise NotImplementedError("TFLite leaves positions out of an average only where its SAME padding puts them")
    top, left = (every.before - axis.before for every, axis in zip(centred, window, strict=True))
    distances, shape = (1, window[0].stride, window[1].stride, 1), output_shape(x.shape[0], window, x.shape[3])
    return builder.every_nth(pool(x, centred, SAME), (0, top, left, 0), distances, shape)


def upsample2d(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a DILATE layer, followed by its padding."""
    x = builder.image(call)
    batch, height, width, channels = x.shape
    down, across = geometry.pair("stride", call["stride"])
    shape = (batch, (height - 1) * down + 1, (width - 1) * across + 1, channels)
    operands = [builder.integers([1, down, across, 1]), builder.scalar_like(x, x.zero_point)]
    y = builder.operator("DILATE", [x, *operands], shape, x.element)
    return builder.padded(y, geometry.borders("padding", call["padding"]))


def resize2d(builder: Builder, call: Call) -> GraphTensor:
    """Add the call to the model as a nearest or bilinear resize layer."""
    x, size = builder.image(call), geometry.pair("size", call["size"])
    if output_element(call, x) != x.element:
        raise NotImplementedError("TFLite's resizes do not requantize")
    options = {"AlignCorners": bool(call["align_corners"]), "HalfPixelCenters": bool(call["half_pixel"])}
    shape = (x.shape[0], *size, x.shape[3])
    return builder.operator(_RESIZES[call["kind"].lower()], [x, builder.integers(size)], shape, x.element, **options)


TRANSLATIONS = {function.__name__: function for function in (pool2d, upsample2d, resize2d)}
