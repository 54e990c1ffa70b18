"""Dequantization."""

from .. import dispatch
from ..choices import TargetName
from ..engine.job import by_rows
from ..formats import DataTypeLike, QTensor, data_type_named
from ..parameters.conversions import Dequantization
from ..plan import Plan, one_output
from .common.arguments import quantized
from .common.definition import Operator, returns_array
from .common.exact import real_at


@returns_array
def dequantize(t: QTensor, data_type: DataTypeLike = "F32", *, target: TargetName = "neon") -> Plan[Dequantization]:
    """Give the real values that stored integers stand for: scale * (value - offset), computed in float32.

    Args:
        t: The quantized tensor.
        data_type: The type of the result: "F32" or "F16".
        target: The runtime whose arithmetic to follow.

    Returns:
        An array of floats, in the shape of `t`.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The data type or the target is unknown.
    """
    source, out = quantized("t", t), data_type_named("data_type", data_type)
    entry = dispatch.entry(target, "dequantize", source.data_type, out, ("t", "data_type"))
    p = Dequantization(t.quant, t.data.shape, out.dtype)
    job = by_rows(dispatch.kernel(entry, p), out.dtype, source.dtype, p.shape, t.data)
    return Plan(entry, p, {"t": source}, one_output(job, None), job)


OPERATOR = Operator(dequantize, ("t",), lambda plan, index: real_at(plan.operands["t"], index))
