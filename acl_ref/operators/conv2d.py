"""Convolution."""

from functools import partial

from numpy.typing import ArrayLike

from .. import checks, geometry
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
    activation: str | None = None,
    layout: str = "NHWC",
    multiplier: ArrayLike | None = None,
    shift: ArrayLike | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: str = "neon",
) -> AnyPlan:
    """Convolution with OHWI weights (OIHW for NCHW). `activation` is None, "relu", "relu6" or "relu_n1_to_1".

    With `groups`, the input and output channels are each cut into that many runs, and each run of outputs reads its own
    run of inputs. `multiplier` and `shift` replace those that the scales give.
    """
    inputs, layout = checked_inputs("conv2d", x, weights, quant, target), checked_layout(layout)
    image, groups = inputs.image(layout), checks.integer("groups", groups, 1)
    filters = inputs.filters(image, groups)
    window = geometry.sliding(image.nhwc[1:3], filters.stored.shape[1:3], stride, padding, dilation)
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    job_for = partial(convolution.convolution, image, window, filters)
    return plan_layer(inputs, 0, stage, job_for, layout, window, groups)


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    filters, channel = as_nhwc(plan.operands["weights"].data, str(plan.layout)), channel_of(plan, index)
    depth, group = filters.shape[3], channel * plan.parameters.groups // len(filters)
    window = window_terms(plan, index, slice(group * depth, (group + 1) * depth))
    return weighted(plan, index, window, filters[channel])


OPERATOR = layer_operator(conv2d, _terms)
