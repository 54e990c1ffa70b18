"""Softmax along the last axis."""

import numpy as np

from .. import checks, dispatch
from ..checks import FLOAT32
from ..choices import TargetName
from ..engine import softmax as engine
from ..engine.job import Operands
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..kernel import SoftmaxKernel
from ..parameters.softmax import OUTPUT_QUANTS, Softmax
from ..plan import Plan, one_output
from ..targets import target_named
from .common.arguments import float_or_quantized
from .common.definition import Arguments, Operator, returns_like_x
from .common.exact import Number, in_steps, number, scale_at
from .common.float_sum import FloatSum
from .common.scales import output_quant_of_any_type

MAX_EXPONENT_STEP = 2.0**16  # the largest beta * scale


@returns_like_x
def softmax(
    x: TensorLike, *, beta: float = 1.0, quant: Quant | None = None, target: TargetName = "neon"
) -> Plan[Softmax]:
    """Turn each row into probabilities: exp(beta * x), divided by its sum along the last axis.

    Args:
        x: A QTensor or an array of floats, with at least one dimension.
        beta: A factor on the input, from 0 up.
        quant: The output's quantization. By default it has x's type and spans 0 to 1: for 8 bits, scale 1/256 with
            the lowest value as the zero point, and for QSYMM16, scale 2**-15. Most targets take no other. The TFLite
            targets also take int8 to Quant("QASYMM16_SIGNED", 2**-16, -32768).
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for a QTensor, and otherwise floats, in x's shape.

    Raises:
        TypeError: The target has no softmax for these types.
        ValueError: An argument is out of range, or the target cannot give `quant`.
    """
    source = float_or_quantized("x", x)
    out = output_quant_of_any_type(quant, source) if quant is not None else OUTPUT_QUANTS.get(source.data_type)
    out_type = out.data_type if out else source.data_type
    entry = dispatch.entry(target, "softmax", source.data_type, out_type, ("x", "quant.data_type"))
    if source.data.ndim == 0:
        raise bad_value("x.shape", (), "at least one-dimensional")
    p = Softmax(source.quant, out, out_type.dtype, checks.real("beta", beta, 0), source.data.shape[-1])
    if p.source and p.beta * p.source.scale > MAX_EXPONENT_STEP and not target_named(target).takes_any_scale:
        raise bad_value("beta * x.quant.scale", p.beta * p.source.scale, "at most 65536")
    kernel = dispatch.kernel(entry, p)
    assert isinstance(kernel, SoftmaxKernel)
    job = engine.softmax(kernel, source.data, source.dtype, p.dtype)
    return Plan(entry, p, {"x": source}, one_output(job, out), job)


def _exact(plan: Plan[Softmax], index: Shape) -> Number:
    """One output element without rounding or saturation, in the output's steps."""
    p, row = plan.parameters, plan.operands["x"].data[index[:-1]].astype(FLOAT32).astype(float)
    exponentials = np.exp((row - row.max()) * float(scale_at(p.source, (), ()) * number(p.beta)))
    return in_steps(plan, float(exponentials[index[-1]] / exponentials.sum()), index)


def _float_sum(plan: Plan[Softmax], arguments: Arguments) -> FloatSum | None:
    """What bounds the rounding error of a float softmax; None for a quantized one, which is exact."""
    p = plan.parameters
    if p.source:
        return None
    x = plan.operands["x"].data.astype(p.dtype, copy=False).astype(FLOAT32, copy=False)
    shares = softmax(x, beta=float(p.beta), target=arguments.get("target", "neon"))
    # An exponent's rounding error is a relative error of its exponential, and so reaches the row's sum too.
    maximum = x.max(-1, keepdims=True, initial=-np.inf)
    exponents = np.where(shares > 0, p.beta * (np.abs(x) + np.abs(maximum)), 0)
    exp_and_division = 10  # OpenCL allows 3 ulp for each exp, and 2.5 for the division
    roundings = p.width + exp_and_division + exponents + (shares * exponents).sum(-1, keepdims=True)
    return FloatSum(shares, shares, roundings)


def _describe(plan: Plan[Softmax], index: Shape, loaded: Operands) -> list[str]:
    """The opening lines of a trace: the element, its row's maximum, its exponential and the row's sum."""
    row = plan.operands["x"].data[index[:-1]]
    lines = [
        f"x = {row[index[-1]].item():.9g}, row maximum {row.max()!s}",
        f"exp(beta * real(x - maximum)) = {loaded[0]!s}; the row's sum of those = {loaded[1]!s}",
    ]
    kernel = plan.job_at(index)[0].kernel
    if np.asarray(loaded[0]).dtype.kind == "i" and isinstance(kernel, SoftmaxKernel):
        one = kernel.exponential.body(np.zeros(1, np.uint8))
        lines.append(f"both are fixed-point numbers: exp(0) is {one[0]}, and counts {kernel.term(one)[0]} in the sum")
    return lines


OPERATOR = Operator(softmax, ("x",), _exact, float_sum=_float_sum, describe=_describe)
