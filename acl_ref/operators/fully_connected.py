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
    """x @ weights.T + bias, with weights of shape (outputs, inputs).

    `x` is (..., inputs), or a batch of tensors of that many elements each, which are flattened.
    """
    inputs = checked_inputs("fully_connected", x, weights, quant, target)
    rows, matrix = Factor.of(inputs.x.data, inputs.x.quant), inputs.weights.data
    if matrix.ndim != 2:
        raise bad_value("weights.shape", matrix.shape, "(outputs, inputs)")
    shape = (*_batch_shape(rows.stored.shape, matrix.shape), len(matrix))
    stage = StageArguments(bias, activation, multiplier, shift, min_bound, max_bound)
    return plan_layer(inputs, 0, stage, partial(matrices.fully_connected, rows, inputs.viewing(matrix), shape))


def _batch_shape(x: Shape, weights: Shape) -> Shape:
    if x[-1:] == weights[1:]:
        return x[:-1]
    if len(x) < 3 or math.prod(x[1:]) != weights[1]:
        raise bad_value("x.shape", x, f"(..., {weights[1]}) or flatten to that, for weights of shape {weights}")
    return x[:1]


def _terms(plan: AnyPlan, index: Shape) -> Terms:
    row = plan.operands["x"].data[index[:-1]]
    return weighted(plan, index, row_terms(row), plan.operands["weights"].data[index[-1]])


OPERATOR = layer_operator(fully_connected, _terms)
