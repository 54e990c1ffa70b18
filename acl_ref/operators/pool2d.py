"""Pooling."""

import math
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

import numpy as np

from .. import checks, dispatch, geometry
from ..checks import FLOAT32, Array
from ..choices import FusedActivation, Layout, TargetName
from ..engine import pooling
from ..engine.job import Operands
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Lengths, Padding, Shape, Window
from ..parameters.pooling import Pooling
from ..plan import Plan, one_output
from .common.arguments import checked_layout, float_or_quantized, four_dimensional, output_quant
from .common.bounds import NO_CLAMP, checked_bounds
from .common.definition import Arguments, Operator, returns_like_x
from .common.exact import Number, in_steps, number, scale_at
from .common.float_sum import FloatSum, largest_total
from .common.terms import INPUT, Terms, window_terms

PoolKind: TypeAlias = Literal["max", "avg", "l2"]
KINDS: tuple[PoolKind, ...] = get_args(PoolKind)
MAX_CELLS = 2**23  # more 8-bit values could overflow an int32 sum


@returns_like_x
def pool2d(
    x: TensorLike,
    kind: PoolKind,
    size: Lengths | None = None,
    *,
    stride: Lengths = 1,
    padding: Padding = 0,
    exclude_padding: bool = True,
    ceil_mode: bool = False,
    layout: Layout = "NHWC",
    quant: Quant | None = None,
    activation: FusedActivation | None = None,
    min_bound: float | None = None,
    max_bound: float | None = None,
    target: TargetName = "neon",
) -> Plan[Pooling]:
    """Reduce each window of a batch of images to one value.

    Args:
        x: The images: a four-dimensional QTensor, or floats.
        kind: "max", "avg" or, for floats only, "l2", which is the root of the mean square.
        size: The window: an int, or (height, width). None pools each whole image.
        stride: The distance between windows: an int, or (height, width).
        padding: An int, (height, width), (top, bottom, left, right), "same" or "valid". It must be less than the
            window.
        exclude_padding: Whether an average leaves the padding out. If False, padding counts as real 0.
        ceil_mode: Whether to add a last window that reaches beyond the padding, if the stride leaves inputs over.
        layout: The order of the axes of `x` and of the result: "NHWC" or "NCHW".
        quant: The output's quantization. By default it is that of `x`.
        activation: A clamp that follows: "relu", "relu6" or "relu_n1_to_1".
        min_bound: The lowest result, as a stored value.
        max_bound: The highest result, as a stored value.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for quantized input, and an array for floats.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shapes do not fit together, or a value is out of its range.
    """
    source, layout = float_or_quantized("x", x), checked_layout(layout)
    nhwc = four_dimensional("x", source.data, layout).shape
    entry = dispatch.entry(target, "pool2d", source.data_type, source.data_type, ("x", "x"))
    if source.quant is None:
        kind = checks.choice("kind", kind, KINDS)
    else:
        kind = checks.choice(f"kind for {source.data_type}", kind, KINDS[:2])
    quant = output_quant(quant, source)
    window = _checked_window(nhwc, size, stride, padding, ceil_mode)
    exclude_padding = checks.flag("exclude_padding", exclude_padding)
    quants = (source.quant, quant) if source.quant and quant else None
    p = Pooling(quants, kind, layout, window, exclude_padding, source.dtype)
    bounds = checked_bounds(entry.out, quant, activation, min_bound, max_bound)
    kernel = dispatch.kernel(entry, p, bounds)
    job = pooling.pool(kernel, source.data, source.dtype, source.quant, layout, window, kind, not exclude_padding)
    return Plan(entry, p, {"x": source}, one_output(job, quant), job, bounds, layout, window)


def _checked_window(nhwc: Shape, given: object, stride: object, padding: object, ceil_mode: object) -> Window:
    """The pooling window. Raises if it is too large, or if a window could hold nothing but padding."""
    size = (max(nhwc[1], 1), max(nhwc[2], 1)) if given is None else geometry.pair("size", given)
    if size[0] * size[1] > MAX_CELLS:
        raise bad_value("size", size, f"a window of at most {MAX_CELLS:,} positions")
    window = geometry.sliding(nhwc[1:3], size, stride, padding, 1, checks.flag("ceil_mode", ceil_mode))
    if any(max(axis.before, axis.after) >= axis.size for axis in window):
        raise bad_value("padding", padding, f"smaller than the window, {size}, so that every window holds some input")
    return window


def _terms(plan: Plan[Pooling], index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    terms, p = window_terms(plan, index), plan.parameters
    return terms._replace(counted=terms.origins == INPUT) if p.exclude_padding or p.kind == "max" else terms


def _exact(plan: Plan[Pooling], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    x, terms, kind = plan.operands["x"], _terms(plan, index), plan.parameters.kind
    values = terms.values[terms.counted].astype(np.int64 if x.quant else FLOAT32) - x.offset
    if kind == "l2":
        return math.sqrt(np.mean(values.astype(float) ** 2))
    if kind == "max":
        pooled = number(values.max())
    elif x.quant:
        pooled = Fraction(int(values.sum()), values.size)
    else:
        pooled = sum(map(number, values.ravel().tolist()), Fraction(0)) / values.size
    return in_steps(plan, pooled * scale_at(x.quant, (), ()), index)


def _float_sum(plan: Plan[Pooling], arguments: Arguments) -> FloatSum | None:
    """What bounds the rounding errors of the float outputs, or None if this call is bit-exact."""
    p = plan.parameters
    if p.quants or p.kind == "max":
        return None

    def pooled(x: Array) -> Array:
        return OPERATOR.plan({**arguments, **NO_CLAMP, "x": x}).run()[0]

    x = plan.operands["x"].data.astype(p.dtype, copy=False).astype(FLOAT32, copy=False)
    # Besides the sum: a square, a reciprocal and its product, and a root, each of which a device may do less exactly.
    found = FloatSum(pooled(x), pooled(np.abs(x)), p.size[0] * p.size[1] + 5)
    if p.kind == "l2":  # squares have one sign
        return found._replace(largest_total=found.value)
    image_axes = geometry.TO_NHWC[p.layout][1:3]
    total = largest_total(found, x.shape, image_axes, lambda mask: pooled(np.where(mask, x, 0)))
    return found._replace(largest_total=total)


def _describe(plan: Plan[Pooling], index: Shape, loaded: Operands) -> list[str]:
    """Lines for a trace, which say what the kernel loaded for the output element at `index`."""
    pooled, cells = loaded
    if plan.parameters.kind == "max":
        return [f"maximum = {pooled!s}"]
    return [f"{'sum of squares' if plan.parameters.kind == 'l2' else 'sum'} = {pooled!s} over {cells} positions"]


OPERATOR: Operator = Operator(
    pool2d, ("x",), _exact, choices={"kind": KINDS}, terms=_terms, float_sum=_float_sum, describe=_describe
)
