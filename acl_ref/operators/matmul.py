"""The product of two quantized matrices, as int32."""

from fractions import Fraction

import numpy as np

from .. import dispatch
from ..checks import INT32
from ..choices import TargetName
from ..engine import matrices
from ..engine.products import Factor
from ..errors import bad_type, bad_value
from ..formats import BYTE_TYPES, DataType, QTensor
from ..geometry import Shape
from ..parameters.layers import FactorQuants
from ..plan import AnyPlan, Plan, one_output
from .common.arguments import broadcast_shape, quantized
from .common.definition import Operator, returns_array
from .common.terms import Terms, row_terms

RIGHT_TYPES = (*BYTE_TYPES, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL)


@returns_array
def matmul(a: QTensor, b: QTensor, *, target: TargetName = "neon") -> Plan[FactorQuants]:
    """The exact integer sums of a matrix product: (a - its zero point) @ (b - its zero point). No scale is used.

    Args:
        a: An 8-bit QTensor of shape (..., rows, depth).
        b: An 8-bit QTensor of shape (..., depth, columns). The leading axes are batches, and broadcast.
        target: The runtime whose types to allow. The sums are the same on all.

    Returns:
        An int32 array of shape (..., rows, columns), which `output_stage` can scale down.

    Raises:
        TypeError: An input is not a QTensor, or the target has no product of these types.
        ValueError: The shapes do not match.
    """
    operands = {"a": quantized("a", a), "b": quantized("b", b)}
    entry = dispatch.entry(target, "matmul", a.quant.data_type, DataType.S32, ("a", "a"))
    if b.quant.data_type not in RIGHT_TYPES:
        raise bad_type("the data type of b", b.quant.data_type, "one of " + ", ".join(RIGHT_TYPES))
    shape, quants = product_shape(a.shape, b.shape), (a.quant, b.quant)
    job = matrices.matmul(dispatch.kernel(entry, quants), Factor.of(a.data, a.quant), Factor.of(b.data, b.quant), shape)
    return Plan(entry, quants, operands, one_output(job, None), job, accumulator=INT32)


def product_shape(left: Shape, right: Shape) -> Shape:
    """The shape of a @ b from those of a and b, or an error if they do not match."""
    if len(left) < 2:
        raise bad_value("a.shape", left, "(..., rows, depth)")
    if len(right) < 2 or right[-2] != left[-1]:
        raise bad_value("b.shape", right, f"(..., {left[-1]}, columns), to match a of shape {left}")
    return (*broadcast_shape(left[:-2], right[:-2], "b's batch shape", "a's"), left[-2], right[-1])


def product_terms(plan: AnyPlan, index: Shape) -> Terms:
    """The row of a and the column of b that one output element sums over."""
    a, b = plan.operands["a"], plan.operands["b"]
    batches, factors = plan.output.shape[:-2], plan.job_at(index)[0].started().inputs  # after any transposition
    left, right = (np.broadcast_to(factor, (*batches, *factor.shape[-2:]))[index[:-2]] for factor in factors)
    column = right[:, index[-1]].reshape(1, -1, 1)
    return row_terms(left[index[-2]])._replace(title="row * weights", weights=column, offsets=(a.offset, b.offset))


def _exact(plan: AnyPlan, index: Shape) -> Fraction:
    """One output's sum of products, before it wraps to int32."""
    return Fraction(product_terms(plan, index).weighted_sum())


OPERATOR = Operator(matmul, ("a", "b"), _exact, terms=product_terms)
