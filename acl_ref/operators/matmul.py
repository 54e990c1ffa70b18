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
from ..plan import Plan, one_output
from .common.arguments import broadcast_shape, quantized
from .common.definition import Operator, returns_array
from .common.terms import Terms, row_terms

_RIGHT_TYPES = (*BYTE_TYPES, DataType.QSYMM8, DataType.QSYMM8_PER_CHANNEL)


@returns_array
def matmul(a: QTensor, b: QTensor, *, target: TargetName = "neon") -> Plan[FactorQuants]:
    """(a - its zero point) @ (b - its zero point), as int32. Leading axes are batches, and broadcast."""
    operands = {"a": quantized("a", a), "b": quantized("b", b)}
    entry = dispatch.entry(target, "matmul", a.quant.data_type, DataType.S32, ("a", "a"))
    if b.quant.data_type not in _RIGHT_TYPES:
        raise bad_type("the data type of b", b.quant.data_type, "one of " + ", ".join(_RIGHT_TYPES))
    left, right = a.data.shape, b.data.shape
    if len(left) < 2:
        raise bad_value("a.shape", left, "(..., rows, depth)")
    if len(right) < 2 or right[-2] != left[-1]:
        raise bad_value("b.shape", right, f"(..., {left[-1]}, columns), to match a of shape {left}")
    shape = (*broadcast_shape(left[:-2], right[:-2], "b's batch shape", "a's"), left[-2], right[-1])
    quants = a.quant, b.quant
    job = matrices.matmul(dispatch.kernel(entry, quants), Factor.of(a.data, a.quant), Factor.of(b.data, b.quant), shape)
    return Plan(entry, quants, operands, one_output(job, None), job, accumulator=INT32)


def _terms(plan: Plan[FactorQuants], index: Shape) -> Terms:
    a, b = plan.operands["a"], plan.operands["b"]
    left, right = (np.broadcast_to(m.data, (*plan.output.shape[:-2], *m.data.shape[-2:]))[index[:-2]] for m in (a, b))
    column = right[:, index[-1]].reshape(1, -1, 1)
    return row_terms(left[index[-2]])._replace(title="row * weights", weights=column, offsets=(a.offset, b.offset))


OPERATOR = Operator(matmul, ("a", "b"), lambda plan, index: Fraction(_terms(plan, index).weighted_sum()), terms=_terms)
