"""The product of two matrices, rescaled to an output of their own kind."""

import math
from fractions import Fraction

import numpy as np

from .. import checks, dispatch
from ..checks import FLOAT32, Array
from ..choices import TargetName
from ..engine import matrices
from ..engine.products import Factor, sum_type
from ..errors import bad_type, bad_value
from ..formats import DataType, Quant, TensorLike
from ..geometry import Shape
from ..parameters.layers import FloatLayer, QuantizedLayer
from ..plan import AnyPlan, Operand, Plan, one_output
from .common.arguments import float_or_quantized, output_quant, per_channel
from .common.definition import Arguments, Operator, returns_like_a
from .common.exact import Number, element, in_steps, number
from .common.float_sum import FloatSum, largest_total
from .matmul import RIGHT_TYPES, product_shape, product_terms


@returns_like_a
def batch_matmul(
    a: TensorLike,
    b: TensorLike,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    quant: Quant | None = None,
    target: TargetName = "neon",
) -> AnyPlan:
    """The matrix product of the real values, a @ b. For its int32 sums alone, use `matmul`. ACL's targets lack it.

    Args:
        a: A QTensor or an array of floats, of shape (..., rows, depth).
        b: A tensor of the same kind, of shape (..., depth, columns). The leading axes are batches, and broadcast.
        transpose_a: Whether a is given with its last two axes swapped, as (..., depth, rows).
        transpose_b: Likewise for b.
        quant: The output's quantization, of a's type. By default it is a's.
        target: The runtime whose arithmetic to follow, such as "litert".

    Returns:
        A QTensor for QTensors, and otherwise floats, of shape (..., rows, columns).

    Raises:
        TypeError: The target has no product of these types.
        ValueError: The shapes do not match, or the target cannot rescale by so large a factor.
    """
    left, right = float_or_quantized("a", a), float_or_quantized("b", b)
    entry = dispatch.entry(target, "batch_matmul", left.data_type, left.data_type, ("a", "a"))
    transposed = checks.flag("transpose_a", transpose_a), checks.flag("transpose_b", transpose_b)

    def as_multiplied(*given: Array) -> tuple[Array, ...]:
        return tuple(x.mT if swap and x.ndim > 1 else x for x, swap in zip(given, transposed, strict=True))

    rows, columns = as_multiplied(left.data, right.data)
    shape, out = product_shape(rows.shape, columns.shape), output_quant(quant, left)
    _check_right_factor(left, right, column_axis=-2 if transpose_b else -1)
    factors = Factor.of(rows, left.quant), Factor.of(columns, right.quant)
    accumulator = sum_type(factors[0])
    parameters: QuantizedLayer | FloatLayer
    if left.quant and right.quant and out:
        parameters = QuantizedLayer(left.quant, right.quant, out, None, None, accumulator, 1)
    else:
        parameters = FloatLayer(left.dtype, None, 1)
    job = matrices.matmul(dispatch.kernel(entry, parameters), *factors, shape)
    job = job._replace(dtype=left.dtype, loaded_types=(accumulator,))
    job = job._replace(inputs=(left.data, right.data), first_pass=as_multiplied)
    return Plan(entry, parameters, {"a": left, "b": right}, one_output(job, out), job, accumulator=accumulator)


def _check_right_factor(left: Operand, right: Operand, column_axis: int) -> None:
    """Refuse a `b` whose type does not go with a's, or whose scales do not run along its columns."""
    allowed: tuple[DataType, ...] = (left.data_type, *RIGHT_TYPES) if left.quant else (left.data_type,)
    if right.data_type not in allowed:
        raise bad_type("the data type of b", right.data_type, "one of " + ", ".join(dict.fromkeys(allowed)))
    if right.quant and right.quant.per_channel:
        if right.quant.axis not in (None, column_axis, right.data.ndim + column_axis):
            raise bad_value("b.quant.axis", right.quant.axis, f"{column_axis}, with a scale for each column")
        per_channel("b.quant.scale", right.quant.scale, right.data.shape[column_axis])


def _exact(plan: AnyPlan, index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    summed, p = product_terms(plan, index).weighted_sum(), plan.parameters
    if isinstance(p, FloatLayer):
        return Fraction(summed) if math.isfinite(summed) else summed
    return in_steps(plan, summed * number(p.x.scale) * number(element(p.weights.scale, index)), index)


def _float_sum(plan: AnyPlan, arguments: Arguments) -> FloatSum | None:
    """What bounds the rounding error of a float product; None for a quantized one, which is exact."""
    if not isinstance(plan.parameters, FloatLayer):
        return None
    a, b = (plan.operands[name].data.astype(FLOAT32, copy=False) for name in ("a", "b"))

    def product(left: Array, right: Array) -> Array:
        return plan.run(left, right)[0]

    # A term is rounded once as a product, and once more for each other term that is not 0.
    found = FloatSum(product(a, b), product(np.abs(a), np.abs(b)), product(a != 0, b != 0))
    depth_axis = a.ndim - (2 if arguments.get("transpose_a") else 1)
    total = largest_total(found, a.shape, (depth_axis,), lambda mask: product(np.where(mask, a, 0), b))
    return found._replace(largest_total=total)


OPERATOR = Operator(batch_matmul, ("a", "b"), _exact, terms=product_terms, float_sum=_float_sum)
