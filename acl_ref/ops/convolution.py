from typing import Any

from .. import geometry, lanes
from ..checks import Array
from ..errors import bad_value
from ..formats import Quant
from ..kernels import convolution, deconvolution, depthwise
from ..kernels.accumulate import Factor
from ..kernels.convolution import Image
from .arguments import as_nhwc, checked_layout, quiet, wrapped
from .layer import Layer

_WEIGHT_AXES = {"NHWC": "OHWI", "NCHW": "OIHW"}


def _image(layer: Layer, layout: Any) -> Image:
    layout = checked_layout(layout)
    return Image(as_nhwc("x", layer.x.data, layout), layer.x.quant, layout)


def _filters(layer: Layer, image: Image) -> Array:
    """The weights, indexed as OHWI."""
    given, axes, channels = layer.weights.data, _WEIGHT_AXES[image.layout], image.pixels.shape[3]
    filters = as_nhwc("weights", given, image.layout, axes)
    if filters.shape[3] != channels or 0 in filters.shape[1:3]:
        allowed = f"{axes} with I = {channels}, the channels of x in layout {image.layout}, and H and W at least 1"
        raise bad_value("weights.shape", given.shape, allowed)
    return filters


def depthwise_filters(given: Array, layout: str, channels: int) -> Array:
    """The weights, indexed as HWC."""
    filters = given[0] if given.ndim == 4 and len(given) == 1 else given
    if filters.ndim == 3 and layout == "NCHW":
        filters = filters.transpose(1, 2, 0)
    if filters.ndim != 3 or 0 in filters.shape[:2] or (filters.shape[2] % channels if channels else filters.shape[2]):
        allowed = (
            f"{layout[1:]} or 1{layout[1:]}, with C a multiple of {channels}, the channels of x in layout {layout}"
        )
        raise bad_value("weights.shape", given.shape, allowed)
    return filters


@quiet
def conv2d(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    quant: Quant | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    activation: str | None = None,
    layout: str = "NHWC",
    target: str = "neon",
) -> Any:
    """Convolution with OHWI weights (OIHW for NCHW). `activation` is None, "relu", "relu6" or "relu_n1_to_1"."""
    layer = Layer.checked("conv2d", x, weights, quant, target)
    image = _image(layer, layout)
    filters = _filters(layer, image)
    window = geometry.sliding(image.pixels.shape[1:3], filters.shape[1:3], stride, padding, dilation)
    ending = layer.ending(0, bias, activation)
    columns = layer.arranged(
        image.layout, lambda hold: convolution.filter_columns(filters, layer.weights.quant, image.layout, hold)
    )
    return wrapped(lanes.run(convolution.convolution(image, window, columns, len(filters), ending)), layer.quant)


@quiet
def depthwise_conv2d(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    quant: Quant | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    activation: str | None = None,
    layout: str = "NHWC",
    target: str = "neon",
) -> Any:
    """Convolution of each channel alone, with HWC weights (CHW for NCHW).

    With m times as many weight channels as input channels, output channel c reads input channel c // m.
    """
    layer = Layer.checked("depthwise_conv2d", x, weights, quant, target)
    image, given = _image(layer, layout), layer.weights.data
    filters = depthwise_filters(given, image.layout, image.pixels.shape[3])
    window = geometry.sliding(image.pixels.shape[1:3], filters.shape[:2], stride, padding, dilation)
    ending = layer.ending(given.ndim - (1 if image.layout == "NHWC" else 3), bias, activation)
    factor = layer.arranged(image.layout, lambda hold: Factor.of(filters, layer.weights.quant, hold))
    return wrapped(lanes.run(depthwise.depthwise(image, window, factor, ending)), layer.quant)


@quiet
def deconv2d(
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    quant: Quant | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    activation: str | None = None,
    layout: str = "NHWC",
    target: str = "neon",
) -> Any:
    """Transposed convolution with OHWI weights (OIHW for NCHW): input i adds to the outputs i * stride + tap.

    `padding` is cut from the output and `output_padding` added to it: an int or a pair at the bottom and right, or
    (top, bottom, left, right).
    """
    layer = Layer.checked("deconv2d", x, weights, quant, target)
    image = _image(layer, layout)
    filters = _filters(layer, image)
    window = geometry.transposed(image.pixels.shape[1:3], filters.shape[1:3], stride, padding, output_padding)
    ending = layer.ending(0, bias, activation)
    phases = layer.arranged(
        (image.layout, window[0].stride, window[1].stride),
        lambda hold: deconvolution.phases_of(filters, layer.weights.quant, window, image.layout, hold),
    )
    return wrapped(lanes.run(deconvolution.deconvolution(image, window, phases, len(filters), ending)), layer.quant)
