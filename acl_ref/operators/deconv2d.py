"""Deconvolution, also called transposed convolution."""

from functools import partial

from numpy.typing import ArrayLike

from .. import geometry
from ..choices import FusedActivation, Layout, TargetName
from ..engine import deconvolution
from ..formats import Quant, TensorLike
from ..geometry import Lengths, Shape, as_nhwc
from ..plan import AnyPlan
from .common.arguments import checked_layout
from .common.definition import returns_like_x
from .common.layers import StageArguments, checked_inputs, layer_operator, plan_layer, weighted
from .common.terms import Terms, channel_of, window_terms


@returns_like_x
def deconv2d(
    x: TensorLike,
    weights: TensorLike,
    bias: ArrayLike | None = None,
    *,
    quant: Quant | None = None,
    stride: Lengths = 1,
    padding: Lengths = 0,
    output_padding: Lengths = 0,
    activation: FusedActivation | None = None,
    layout: Layout = "NHWC",
    multiplier: ArrayLike | None = None,
    shift: ArrayLike | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> AnyPlan:
    """Spread each input pixel over a window of the output: a transposed convolution.

    Along each axis, input i adds its products to the outputs i * stride + tap. The sums are exact, and the target's
    output stage then scales them to the output's quantization.

    Args:
        x: The images: a four-dimensional QTensor, or floats.
        weights: The filters, as OHWI, or as OIHW if `layout` is "NCHW". They may have a scale for each output channel.
        bias: One value for each output channel: integers at x's scale times the weights' scale, or floats for floats.
        quant: The output's quantization. By default it is that of `x`.
        stride: How far apart neighbouring inputs land in the output: an int, or (height, width).
        padding: What is cut from the output's edges: an int, (height, width) or (top, bottom, left, right).
        output_padding: What is added to the output: an int or a pair for the bottom and the right, or (top, bottom,
            left, right).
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
    inputs, layout = checked_inputs("deconv2d", x, weights, quant, target), checked_layout(layout)
    image = inputs.image(layout)
    filters = inputs.filters(image)
    window = geometry.transposed(image.nhwc[1:3], filters.stored.shape[1:3], stride, padding, output_padding)
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    job_for = partial(deconvolution.deconvolution, image, window, filters)
    return plan_layer(inputs, 0, stage, job_for, layout, window)._replace(transposed=True)


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    """Deconvolution is a convolution of the upsampled input with the kernel turned by 180 degrees."""
    filters = as_nhwc(plan.operands["weights"].data, str(plan.layout))
    flipped = filters[channel_of(plan, index), ::-1, ::-1]
    return weighted(plan, index, window_terms(plan, index, slice(None)), flipped, "flipped weights")


OPERATOR = layer_operator(deconv2d, _terms)
