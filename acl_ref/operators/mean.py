"""The mean over some axes."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from .. import checks, dispatch
from ..checks import FLOAT32, FLOAT64, INT64, Array
from ..choices import TargetName
from ..engine import mean as engine
from ..engine.job import Operands
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Shape
from ..parameters.mean import Mean
from ..plan import Plan, one_output
from ..targets import target_named
from .common.arguments import float_or_quantized, output_quant
from .common.definition import Arguments, Operator, returns_like_x
from .common.exact import Number, in_steps, scale_at
from .common.float_sum import FloatSum, largest_total
from .common.scales import require_moderate_scales
from .common.terms import Terms, row_terms

_MOST_DIMENSIONS = 16
_MOST_RATIO_BITS = 22  # beyond it, an 8-bit input in the output's steps could leave int32


@returns_like_x
def mean(
    x: TensorLike,
    axis: int | Sequence[int] | None,
    *,
    keepdims: bool = False,
    quant: Quant | None = None,
    target: TargetName = "neon",
) -> Plan[Mean]:
    """Take the mean over some axes.

    Args:
        x: A QTensor, or floats.
        axis: One axis, several in any order, or None for all.
        keepdims: Whether those axes stay in the result, with length 1.
        quant: The output's quantization. By default it is that of `x`.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for quantized input, and an array for floats.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: An axis is repeated, out of range or empty, or the two scales are too far apart.
    """
    return plan_reduction("mean", x, axis, keepdims, quant, target)


def plan_reduction(operator: str, x: object, axis: object, keepdims: object, quant: object, target: str) -> Plan[Mean]:
    """Check and plan a call of `mean` or `reduce_sum`, which differ only in their kernels."""
    source = float_or_quantized("x", x)
    entry = dispatch.entry(target, operator, source.data_type, source.data_type, ("x", "x"))
    shape, out = source.data.shape, output_quant(quant, source)
    p = Mean(shape, checked_axes(axis, shape), (source.quant, out) if source.quant and out else None)
    if p.quants and not target_named(target).takes_any_scale:
        _check_scales(*p.quants)
    if checks.flag("keepdims", keepdims):
        shape = tuple(1 if i in p.axes else length for i, length in enumerate(shape))
    else:
        shape = tuple(length for i, length in enumerate(shape) if i not in p.axes)
    job = engine.mean(dispatch.kernel(entry, p), source.data, source.dtype, shape)
    return Plan(entry, p, {"x": source}, one_output(job, out), job)


def checked_axes(axis: object, shape: Shape) -> Shape:
    """The `axis` argument as distinct, non-negative axes in ascending order."""
    rank = len(shape)
    if rank > _MOST_DIMENSIONS:
        raise bad_value("x.shape", shape, f"of at most {_MOST_DIMENSIONS} dimensions")
    if isinstance(axis, np.ndarray):
        axis = axis.tolist()
    listed = range(rank) if axis is None else axis
    given: Sequence[object] = listed if isinstance(listed, list | tuple | range) else [listed]
    if given and not rank:
        raise bad_value("axis", axis, "None or () for an x of no dimensions")
    reason = f" for an x of {rank} dimensions"
    axes = sorted(checks.integer("axis", each, -rank, rank - 1, reason) % rank for each in given)
    if len(set(axes)) < len(axes):
        raise bad_value("axis", axis, "axes that all differ")
    if any(shape[each] == 0 for each in axes):
        raise bad_value("x.shape", shape, f"at least 1 along the axes {tuple(axes)}, which it is reduced over")
    return tuple(axes)


def _check_scales(source: Quant, out: Quant) -> None:
    """Refuse scales so extreme, or so far apart, that the kernels would overflow."""
    require_moderate_scales({"x.quant": source, "quant": out})
    if source.scale > out.scale * 2**_MOST_RATIO_BITS:
        raise bad_value("quant.scale", out.scale, f"at least 2**-{_MOST_RATIO_BITS} times x's scale")


def _inputs_of(plan: Plan[Mean], index: Shape) -> Array:
    """The input elements whose mean is the output element at `index`."""
    p = plan.parameters
    has_keepdims = len(index) == len(p.shape)
    kept = iter([i for axis, i in enumerate(index) if axis not in p.axes] if has_keepdims else index)
    where = tuple(slice(None) if axis in p.axes else next(kept) for axis in range(len(p.shape)))
    return np.asarray(plan.operands["x"].data[where])


def _terms(plan: Plan[Mean], index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    return row_terms(_inputs_of(plan, index))._replace(title="inputs")


def _exact(plan: Plan[Mean], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    x, values = plan.operands["x"], _inputs_of(plan, index)
    if x.quant:
        stored_mean = Fraction(int(values.sum(dtype=INT64)), values.size)
        return in_steps(plan, (stored_mean - x.offset) * scale_at(x.quant, (), ()), index)
    values = values.astype(FLOAT32, copy=False)
    if not np.isfinite(values).all():
        return float(values.sum(dtype=FLOAT64))
    return Fraction(math.fsum(values.flat)) / values.size


def _float_sum(plan: Plan[Mean], arguments: Arguments) -> FloatSum | None:
    """What bounds the rounding errors of the float outputs, or None if this call is bit-exact."""
    p, x = plan.parameters, plan.operands["x"].data
    if p.quants:
        return None

    def mean_of(values: Array) -> Array:
        return plan.run(values)[0]

    # Besides the sum, each axis may have a reciprocal and its product, which a device may do less exactly.
    found = FloatSum(plan.run()[0], mean_of(np.abs(x)), p.inputs_for_each + 3 * len(p.axes))
    total = largest_total(found, x.shape, p.axes, lambda mask: mean_of(np.where(mask, x, 0)))
    return found._replace(largest_total=total)


def _describe(plan: Plan[Mean], index: Shape, loaded: Operands) -> list[str]:
    """Lines for a trace, which say what the kernel loaded for the output element at `index`."""
    p, kernel = plan.parameters, plan.job_at(index)[0].kernel
    assert isinstance(kernel, engine.MeanKernel)
    count = math.prod(p.shape[axis] for axis in kernel.axes)
    earlier = [axis for axis in reversed(p.axes) if axis not in kernel.axes]
    if earlier:
        what = f"means along axis {', then '.join(map(str, earlier))}"
    else:
        what = f"inputs, after {kernel.earlier.name}" if kernel.earlier else "inputs"
    return [f"sum = {loaded[0]!s} over {count} {what}"]


def _resolved(plan: Plan[Mean]) -> dict[str, object]:
    """What `kernel_parameters` reports for this operator, beyond what it finds in any plan."""
    return {"axis": np.array(plan.parameters.axes, np.int32)}


OPERATOR: Operator = Operator(
    mean, ("x",), _exact, terms=_terms, float_sum=_float_sum, describe=_describe, resolved=_resolved
)
