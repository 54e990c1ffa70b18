"""Depthwise convolution."""

from functools import partial

from numpy.typing import ArrayLike

from .. import geometry
from ..checks import Array
from ..choices import FusedActivation, Layout, TargetName
from ..engine import depthwise
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Lengths, Padding, Shape, from_layout
from ..plan import AnyPlan
from .common.arguments import checked_layout
from .common.definition import returns_like_x
from .common.layers import StageArguments, checked_inputs, layer_operator, plan_layer, weighted
from .common.terms import Terms, channel_of, window_terms


@returns_like_x
def depthwise_conv2d(
    x: TensorLike,
    weights: TensorLike,
    bias: ArrayLike | None = None,
    *,
    quant: Quant | None = None,
    stride: Lengths = 1,
    padding: Padding = 0,
    dilation: Lengths = 1,
    activation: FusedActivation | None = None,
    layout: Layout = "NHWC",
    multiplier: ArrayLike | None = None,
    shift: ArrayLike | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> AnyPlan:
    """Convolve each channel of a batch of images with a filter of its own.

    The weights may have m times as many channels as the input. Output channel c then reads input channel c // m.

    Args:
        x: The images: a four-dimensional QTensor, or floats.
        weights: The filters, as HWC or 1HWC, or as CHW if `layout` is "NCHW". They may have a scale for each channel.
        bias: One value for each output channel: integers at x's scale times the weights' scale, or floats for floats.
        quant: The output's quantization. By default it is that of `x`.
        stride: The distance between windows: an int, or (height, width).
        padding: An int, (height, width), (top, bottom, left, right), "same" or "valid". Padding holds real 0.
        dilation: The distance between a filter's taps: an int, or (height, width).
        activation: A clamp that follows: "relu", "relu6" or "relu_n1_to_1".
        layout: The order of the axes of `x` and of the result: "NHWC" or "NCHW".
        multiplier: The stage's 31-bit multiplier, or one for each channel, in place of the one that the scales give.
        shift: The stage's shift, which goes with `multiplier`. A positive shift is to the right.
        min_bound: The lowest result, as a stored value.
        max_bound: The highest result, as a stored value.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for quantized input, and an array for floats.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shapes do not fit together, or a value is out of its range.
    """
    inputs, layout = checked_inputs("depthwise_conv2d", x, weights, quant, target), checked_layout(layout)
    image, given = inputs.image(layout), inputs.weights.data
    filters = as_hwc(given, layout, image.nhwc[3])
    window = geometry.sliding(image.nhwc[1:3], filters.shape[:2], stride, padding, dilation)
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    job_for = partial(depthwise.depthwise, image, window, inputs.viewing(filters, channel_axis=2))
    return plan_layer(inputs, _channel_axis(given, layout), stage, job_for, layout, window)


def _channel_axis(weights: Array, layout: str | None) -> int:
    """The axis of the weights, as the caller gave them, that has the output channels."""
    return weights.ndim - (1 if layout == "NHWC" else 3)


def as_hwc(given: Array, layout: str, channels: int) -> Array:
    """A view of depthwise weights as (height, width, channels). Raises unless they fit an input of `channels`."""
    filters = given[0] if given.ndim == 4 and len(given) == 1 else given
    if filters.ndim == 3 and layout == "NCHW":
        filters = filters.transpose(1, 2, 0)
    if filters.ndim != 3 or 0 in filters.shape[:2] or not _is_multiple(filters.shape[2], channels):
        axes = layout[1:]
        allowed = f"{axes} or 1{axes}, with C a multiple of {channels}, the channels of x in layout {layout}"
        raise bad_value("weights.shape", given.shape, allowed)
    return filters


def _is_multiple(count: int, factor: int) -> bool:
    """Whether `count` is a multiple of `factor`. Only 0 is a multiple of 0."""
    return count % factor == 0 if factor else count == 0


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    layout, channel = str(plan.layout), channel_of(plan, index)
    depth = from_layout(plan.operands["x"].data.shape, layout)[3]
    filters = as_hwc(plan.operands["weights"].data, layout, depth)
    source = channel * depth // filters.shape[2]
    return weighted(plan, index, window_terms(plan, index, slice(source, source + 1)), filters[..., channel])


def _channel_axis_in(plan: AnyPlan) -> int:
    """The axis of a planned call's weights that has the output channels."""
    return _channel_axis(plan.operands["weights"].data, plan.layout)


OPERATOR = layer_operator(depthwise_conv2d, _terms, _channel_axis_in)
