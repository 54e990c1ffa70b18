"""Quantization and requantization."""

from .. import dispatch
from ..choices import TargetName
from ..engine.job import as_one_row, by_rows
from ..errors import bad_type
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.conversions import Quantization, Requantization
from ..plan import Plan, one_output
from .common.arguments import float_or_quantized
from .common.definition import Operator, returns_qtensor
from .common.exact import Number, in_steps, real_at

Parameters = Quantization | Requantization


@returns_qtensor
def quantize(x: TensorLike, quant: Quant, *, target: TargetName = "neon") -> Plan[Parameters]:
    """round(x / scale) + offset, saturated. `x` is a float array, or a QTensor to requantize.

    Infinities saturate and NaN gives the zero point.
    """
    source = float_or_quantized("x", x)
    if not isinstance(quant, Quant):
        raise bad_type("quant", quant, "a Quant")
    entry = dispatch.entry(target, "quantize", source.data_type, quant.data_type, ("x", "quant.data_type"))
    shape = source.data.shape
    p = Requantization(source.quant, quant) if source.quant else Quantization(quant, shape)
    kernel = dispatch.kernel(entry, p)
    # The library joins a tensor's rows into one. If scales run along an axis, its vector kernel joins each channel's.
    job = (by_rows if quant.per_channel else as_one_row)(kernel, entry.out.dtype, source.dtype, shape, source.data)
    if isinstance(p, Quantization) and quant.per_channel and kernel.leftover:
        planes = p.planes
        job = job._replace(grid=planes, first_pass=lambda x: (x.reshape(planes),), elementwise=False)
    return Plan(entry, p, {"x": source}, one_output(job, quant), job)


def _exact(plan: Plan[Parameters], index: Shape) -> Number:
    return in_steps(plan, real_at(plan.operands["x"], index), index)


OPERATOR = Operator(quantize, ("x",), _exact)
