"""The fully connected layer."""

import math
from functools import partial

from numpy.typing import ArrayLike

from ..choices import FusedActivation, TargetName
from ..engine import matrices
from ..engine.products import Factor
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..plan import AnyPlan
from .common.definition import returns_like_x
from .common.layers import StageArguments, checked_inputs, layer_operator, plan_layer, weighted
from .common.terms import Terms, row_terms


@returns_like_x
def fully_connected(
    x: TensorLike,
    weights: TensorLike,
    bias: ArrayLike | None = None,
    *,
    quant: Quant | None = None,
    activation: FusedActivation | None = None,
    multiplier: ArrayLike | None = None,
    shift: ArrayLike | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> AnyPlan:
    """Multiply by a matrix of weights and add a bias: x @ weights.T + bias.

    The sums are exact, and the target's output stage then scales them to the output's quantization.

    Args:
        x: A QTensor or floats, of shape (..., inputs). A batch of tensors of that many elements each is flattened.
        weights: The matrix, of shape (outputs, inputs). It may have a scale for each output.
        bias: One value for each output channel: integers at x's scale times the weights' scale, or floats for floats.
        quant: The output's quantization. By default it is that of `x`.
        activation: A clamp that follows: "relu", "relu6" or "relu_n1_to_1".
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
    inputs = checked_inputs("fully_connected", x, weights, quant, target)
    rows, matrix = Factor.of(inputs.x.data, inputs.x.quant), inputs.weights.data
    if matrix.ndim != 2:
        raise bad_value("weights.shape", matrix.shape, "(outputs, inputs)")
    shape = (*_batch_shape(rows.stored.shape, matrix.shape), len(matrix))
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    return plan_layer(inputs, 0, stage, partial(matrices.fully_connected, rows, inputs.viewing(matrix), shape))


def _batch_shape(x: Shape, weights: Shape) -> Shape:
    """The axes of the input that stay in the output. Raises if the other axes do not fit the weights."""
    if x[-1:] == weights[1:]:
        return x[:-1]
    if len(x) < 3 or math.prod(x[1:]) != weights[1]:
        raise bad_value("x.shape", x, f"(..., {weights[1]}) or flatten to that, for weights of shape {weights}")
    return x[:1]


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    row = plan.operands["x"].data[index[:-1]]
    return weighted(plan, index, row_terms(row), plan.operands["weights"].data[index[-1]])


OPERATOR = layer_operator(fully_connected, _terms)
