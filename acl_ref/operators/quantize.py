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
    """Turn real numbers into stored integers: round(x / scale) + offset, saturated.

    Infinities saturate, and NaN gives the zero point. The target decides how ties are rounded.

    Args:
        x: An array of floats, or a QTensor to requantize.
        quant: The result's type, scale and zero point.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor in x's shape.

    Raises:
        TypeError: `quant` is not a Quant, or the target cannot convert between the two types.
        ValueError: `quant` has a scale for each channel, and they fit no axis of x.
    """
    source = float_or_quantized("x", x)
    if not isinstance(quant, Quant):
        raise bad_type("quant", quant, "a Quant")
    entry = dispatch.entry(target, "quantize", source.data_type, quant.data_type, ("x", "quant.data_type"))
    shape = source.data.shape
    p = Requantization(source.quant, quant) if source.quant else Quantization(quant, shape)
    kernel = dispatch.kernel(entry, p)
    # ACL treats a whole tensor as one row. With a scale for each channel, each channel's elements are one row.
    job = (by_rows if quant.per_channel else as_one_row)(kernel, entry.out.dtype, source.dtype, shape, source.data)
    if isinstance(p, Quantization) and quant.per_channel and kernel.leftover:
        planes = p.planes
        job = job._replace(grid=planes, first_pass=lambda x: (x.reshape(planes),), elementwise=False)
    return Plan(entry, p, {"x": source}, one_output(job, quant), job)


def _exact(plan: Plan[Parameters], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    return in_steps(plan, real_at(plan.operands["x"], index), index)


OPERATOR = Operator(quantize, ("x",), _exact)
