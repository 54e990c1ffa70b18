"""Resizing images, to the nearest pixel or by bilinear interpolation."""

import math
from fractions import Fraction
from itertools import product
from typing import Literal, TypeAlias, get_args

import numpy as np

from .. import checks, dispatch, geometry
from ..checks import Array
from ..choices import Layout, TargetName
from ..engine import resize
from ..engine.job import Operands
from ..engine.resize_strips import taps_of
from ..errors import bad_value
from ..formats import Quant, TensorLike
from ..geometry import Lengths, Shape, as_nhwc, from_layout, in_layout
from ..parameters.resize import Resize
from ..plan import Plan, one_output
from ..sampling import ResizeKernel, Stretch
from ..targets.target import Entry
from .common.arguments import checked_layout, float_or_quantized, four_dimensional, output_quant
from .common.definition import Arguments, Operator, returns_like_x
from .common.exact import Number, in_steps, real_at
from .common.float_sum import FloatSum
from .common.terms import INPUT, Terms

ResizeKind: TypeAlias = Literal["nearest", "bilinear"]
KINDS: tuple[ResizeKind, ...] = get_args(ResizeKind)
MAX_SIDE = 2**20  # pixels; beyond it the runtimes' float32 and int32 positions fail
_ROUNDINGS = 8  # of a term: two in its weights, two products, three sums, and one to spare for weights above 1


@returns_like_x
def resize2d(
    x: TensorLike,
    size: Lengths,
    kind: ResizeKind,
    *,
    align_corners: bool = False,
    half_pixel: bool = True,
    layout: Layout = "NHWC",
    quant: Quant | None = None,
    target: TargetName = "neon",
) -> Plan[Resize]:
    """Resize a batch of images.

    Args:
        x: The images: a four-dimensional QTensor, or floats.
        size: The size of the result: an int, or (height, width).
        kind: "nearest" copies the nearest pixel, and "bilinear" blends the four around it.
        align_corners: Whether the first and the last pixels keep their values. It goes with half_pixel=False.
        half_pixel: Whether a pixel's value lies at its centre, and not at its top left corner.
        layout: The order of the axes of `x` and of the result: "NHWC" or "NCHW".
        quant: The output's quantization. By default it is that of `x`.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for quantized input, and an array for floats.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: A size is out of range, or the target does not take this alignment or another quantization.
    """
    source, layout = float_or_quantized("x", x), checked_layout(layout)
    kind = checks.choice("kind", kind, KINDS)
    entry = dispatch.entry(target, "resize2d", source.data_type, source.data_type, ("x", "x"), kind)
    image, sides = four_dimensional("x", source.data, layout).shape[1:3], geometry.pair("size", size)
    if min(image) < 1 or max(image) > MAX_SIDE:
        raise bad_value("x.shape", source.data.shape, f"that of images from 1 to {MAX_SIDE:,} pixels high and wide")
    if max(sides) > MAX_SIDE:
        raise bad_value("size", size, f"at most {MAX_SIDE:,} pixels high and wide")
    alignment = checks.flag("align_corners", align_corners), checks.flag("half_pixel", half_pixel)
    rows, columns = (Stretch(length, outputs, *alignment) for length, outputs in zip(image, sides, strict=True))
    out = output_quant(quant, source)
    p = Resize((source.quant, out) if source.quant and out else None, rows, columns, source.dtype, layout)
    job = resize.resize(_kernel(entry, p), source.data, source.dtype, (rows, columns), layout)
    return Plan(entry, p, {"x": source}, one_output(job, out), job, layout=layout)


def _kernel(entry: Entry, p: Resize) -> ResizeKernel:
    """The target's kernel for this call, which also says which pixels each output reads."""
    kernel = dispatch.kernel(entry, p)
    assert isinstance(kernel, ResizeKernel)
    return kernel


def _exact_weights(kind: str, axis: Stretch, output: int) -> list[tuple[int, Fraction]]:
    """The input pixels that an output takes along one axis, each with its weight."""
    centre = axis.exact_centre(output)
    if kind == "nearest":
        weights = {math.floor(centre + Fraction(axis.align_corners, 2)): Fraction(1)}
    else:
        first, fraction = divmod(centre - Fraction(axis.half_pixel, 2), 1)
        weights = {first: 1 - fraction, first + 1: fraction}
    return [(min(max(pixel, 0), axis.length - 1), weight) for pixel, weight in weights.items() if weight]


def _exact(plan: Plan[Resize], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    p, kind = plan.parameters, plan.entry.mode
    image, row, column, channel = from_layout(index, p.layout)
    total: Number = Fraction(0)
    for (y, down), (x, across) in product(_exact_weights(kind, p.rows, row), _exact_weights(kind, p.columns, column)):
        total += down * across * real_at(plan.operands["x"], in_layout((image, y, x, channel), p.layout))
    return in_steps(plan, total, index)


def _float_sum(plan: Plan[Resize], arguments: Arguments) -> FloatSum | None:
    """What bounds the rounding errors of the float outputs, or None if this call is bit-exact."""
    if plan.parameters.quants or plan.entry.mode == "nearest":
        return None
    (value,), (magnitude,) = plan.run(), plan.run(np.abs(plan.operands["x"].data))
    return FloatSum(value, magnitude, _ROUNDINGS)


def _pixels_read(plan: Plan[Resize], index: Shape) -> tuple[Array, Array]:
    """The rows and the columns of the input that the kernel reads for an output."""
    p, kernel = plan.parameters, _kernel(plan.entry, plan.parameters)
    _, row, column, _ = from_layout(index, p.layout)
    rows, columns = (
        np.concatenate(taps_of(kernel, axis, slice(at, at + 1)).indices)
        for axis, at in ((p.rows, row), (p.columns, column))
    )
    return rows, columns


def _terms(plan: Plan[Resize], index: Shape) -> Terms:
    """The inputs that the output element at `index` is computed from."""
    (rows, columns), layout = _pixels_read(plan, index), plan.parameters.layout
    image, _, _, channel = from_layout(index, layout)
    values = as_nhwc(plan.operands["x"].data, layout)[image, rows[:, None], columns, channel : channel + 1]
    return Terms("pixels", values, np.full(values.shape[:2], INPUT), np.ones(values.shape[:2], bool))


def _describe(plan: Plan[Resize], index: Shape, loaded: Operands) -> list[str]:
    """Lines for a trace, which say what the kernel loaded for the output element at `index`."""
    rows, columns = _pixels_read(plan, index)
    if plan.entry.mode == "nearest":
        return [f"the nearest pixel is in row {rows[0]}, column {columns[0]}"]
    *_, dy, dx = loaded
    return [
        f"between rows {rows[0]} and {rows[1]}, at dy = {dy!s}; between columns {columns[0]} and {columns[1]}, "
        f"at dx = {dx!s}" + (" (both in 1024ths)" if np.asarray(dx).dtype.kind == "i" else "")
    ]


def _resolved(plan: Plan[Resize]) -> dict[str, object]:
    """The output's size, and how many input pixels lie under one output pixel along each axis."""
    rows, columns = plan.parameters.rows, plan.parameters.columns
    return {"size": (rows.outputs, columns.outputs), "row_ratio": rows.ratio, "column_ratio": columns.ratio}


OPERATOR = Operator(
    resize2d,
    ("x",),
    _exact,
    choices={"kind": KINDS},
    terms=_terms,
    float_sum=_float_sum,
    describe=_describe,
    resolved=_resolved,
)
