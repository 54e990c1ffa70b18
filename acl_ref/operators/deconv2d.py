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
    """Transposed convolution with OHWI weights (OIHW for NCHW): input i adds to the outputs i * stride + tap.

    `padding` is cut from the output and `output_padding` added to it: an int or a pair at the bottom and right, or
    (top, bottom, left, right).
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
