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
    """Convolution of each channel alone, with HWC weights (CHW for NCHW).

    With m times as many weight channels as input channels, output channel c reads input channel c // m.
    """
    inputs, layout = checked_inputs("depthwise_conv2d", x, weights, quant, target), checked_layout(layout)
    image, given = inputs.image(layout), inputs.weights.data
    filters = as_hwc(given, layout, image.nhwc[3])
    window = geometry.sliding(image.nhwc[1:3], filters.shape[:2], stride, padding, dilation)
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    job_for = partial(depthwise.depthwise, image, window, inputs.viewing(filters, channel_axis=2))
    return plan_layer(inputs, _channel_axis(given, layout), stage, job_for, layout, window)


def _channel_axis(weights: Array, layout: str | None) -> int:
    return weights.ndim - (1 if layout == "NHWC" else 3)


def as_hwc(given: Array, layout: str, channels: int) -> Array:
    filters = given[0] if given.ndim == 4 and len(given) == 1 else given
    if filters.ndim == 3 and layout == "NCHW":
        filters = filters.transpose(1, 2, 0)
    if filters.ndim != 3 or 0 in filters.shape[:2] or not _is_multiple(filters.shape[2], channels):
        axes = layout[1:]
        allowed = f"{axes} or 1{axes}, with C a multiple of {channels}, the channels of x in layout {layout}"
        raise bad_value("weights.shape", given.shape, allowed)
    return filters


def _is_multiple(count: int, factor: int) -> bool:
    return count % factor == 0 if factor else count == 0


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    layout, channel = str(plan.layout), channel_of(plan, index)
    depth = from_layout(plan.operands["x"].data.shape, layout)[3]
    filters = as_hwc(plan.operands["weights"].data, layout, depth)
    source = channel * depth // filters.shape[2]
    return weighted(plan, index, window_terms(plan, index, slice(source, source + 1)), filters[..., channel])


def _channel_axis_in(plan: AnyPlan) -> int:
    return _channel_axis(plan.operands["weights"].data, plan.layout)


OPERATOR = layer_operator(depthwise_conv2d, _terms, _channel_axis_in)
