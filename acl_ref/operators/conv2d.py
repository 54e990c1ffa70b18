"""Convolution."""

from functools import partial

from numpy.typing import ArrayLike

from .. import checks, geometry
from ..choices import FusedActivation, Layout, TargetName
from ..engine import convolution
from ..formats import Quant, TensorLike
from ..geometry import Lengths, Padding, Shape, as_nhwc
from ..plan import AnyPlan
from .common.arguments import checked_layout
from .common.definition import returns_like_x
from .common.layers import StageArguments, checked_inputs, layer_operator, plan_layer, weighted
from .common.terms import Terms, channel_of, window_terms


@returns_like_x
def conv2d(
    x: TensorLike,
    weights: TensorLike,
    bias: ArrayLike | None = None,
    *,
    quant: Quant | None = None,
    stride: Lengths = 1,
    padding: Padding = 0,
    dilation: Lengths = 1,
    groups: int = 1,
    activation: FusedActivation | None = None,
    layout: Layout = "NHWC",
    multiplier: ArrayLike | None = None,
    shift: ArrayLike | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> AnyPlan:
    """Convolve a batch of images with filters.

    Each output is the exact sum of (x - its zero point) * (weight - its zero point) over a window, plus the bias. The
    target's output stage then scales that sum to the output's quantization.

    Args:
        x: The images: a four-dimensional QTensor, or floats.
        weights: The filters, as OHWI, or as OIHW if `layout` is "NCHW". They may have a scale for each output channel.
        bias: One value for each output channel: integers at x's scale times the weights' scale, or floats for floats.
        quant: The output's quantization. By default it is that of `x`.
        stride: The distance between windows: an int, or (height, width).
        padding: An int, (height, width), (top, bottom, left, right), "same" or "valid". Padding holds real 0.
        dilation: The distance between a filter's taps: an int, or (height, width).
        groups: Cuts the input and the output channels into this many groups. Each output reads only its own group.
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
    inputs, layout = checked_inputs("conv2d", x, weights, quant, target), checked_layout(layout)
    image, groups = inputs.image(layout), checks.integer("groups", groups, 1)
    filters = inputs.filters(image, groups)
    window = geometry.sliding(image.nhwc[1:3], filters.stored.shape[1:3], stride, padding, dilation)
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    job_for = partial(convolution.convolution, image, window, filters)
    return plan_layer(inputs, 0, stage, job_for, layout, window, groups)


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    filters, channel = as_nhwc(plan.operands["weights"].data, str(plan.layout)), channel_of(plan, index)
    depth, group = filters.shape[3], channel * plan.parameters.groups // len(filters)
    window = window_terms(plan, index, slice(group * depth, (group + 1) * depth))
    return weighted(plan, index, window, filters[channel])


OPERATOR = layer_operator(conv2d, _terms)
