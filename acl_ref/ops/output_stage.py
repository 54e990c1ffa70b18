from typing import Any

from .. import checks, dispatch, lanes
from ..checks import INT32_MAX, INT32_MIN, Array
from ..errors import bad_value
from ..formats import DataType, data_type_named
from ..kernels.output_stage import Bounds, at_scale
from ..multiplier import MAX_SHIFT
from ..neon import INT32
from .arguments import quiet


@quiet
def output_stage(
    acc: Any,
    data_type: str,
    *,
    stage: str,
    multiplier: Any,
    shift: Any = 0,
    offset: int = 0,
    bias: Any = None,
    min_bound: int | None = None,
    max_bound: int | None = None,
    target: str = "neon",
) -> Array:
    """Scale int32 accumulators down to `data_type`. With x = acc + bias, `stage` computes:

    - "quantize_down": ((x + offset) * multiplier) >> shift
    - "quantize_down_fixedpoint": round(round(x * multiplier / 2**31) / 2**shift) + offset
    - "quantize_down_float": round(x * multiplier + offset)

    The result saturates and is then clamped to the bounds. `bias` has one value for each column (the last axis), and so
    may the fixed-point stage's `multiplier` and `shift`.
    """
    target, stage = dispatch.checked_target(target), checks.choice("stage", stage, dispatch.STAGES)
    out = data_type_named("data_type", data_type)
    dispatch.require_row(stage, DataType.S32, out, ("acc", "data_type"))
    acc = checks.integers("acc", acc, INT32)
    width = acc.shape[-1] if acc.ndim else 1
    if stage == "quantize_down_fixedpoint":
        multiplier = _one_or_per_column("multiplier", multiplier, width, INT32_MIN, INT32_MAX)
        shift = _one_or_per_column("shift", shift, width, -MAX_SHIFT, MAX_SHIFT)
    elif stage == "quantize_down":
        multiplier, shift = checks.integer("multiplier", multiplier), checks.integer("shift", shift, 0, MAX_SHIFT)
    else:
        multiplier, shift = checks.real("multiplier", multiplier), checks.integer("shift", shift, 0, 0, f" for {stage}")
    offset_range = (0, 0, " for QSYMM16") if out is DataType.QSYMM16 else (INT32_MIN, INT32_MAX, "")
    offset = checks.integer("offset", offset, *offset_range)
    if bias is not None:
        bias = per_column("bias", checks.integers("bias", bias, INT32), width).astype(INT32, copy=False)
    kernel = dispatch.kernel(target, stage, DataType.S32, out, offset, _bounds(out, min_bound, max_bound))
    if stage != "quantize_down":  # whose product wraps
        kernel = at_scale(kernel, multiplier, shift, offset, acc.size)
    return lanes.run(lanes.elementwise(kernel, out.dtype, acc, INT32, bias, multiplier, shift))


def per_column(name: str, values: Array, width: int) -> Array:
    if values.shape != (width,):
        raise bad_value(f"{name}.shape", values.shape, f"({width},), one value for each output channel")
    return values


def _one_or_per_column(name: str, value: Any, width: int, low: int, high: int) -> int | Array:
    if not (isinstance(value, list | tuple) or getattr(value, "shape", None)):
        return checks.integer(name, value, low, high)
    values = per_column(name, checks.integers(name, value, INT32), width)
    for extreme in (values.min(initial=0), values.max(initial=0)):
        checks.integer(f"an element of {name}", extreme, low, high)
    return values.astype(INT32, copy=False)


def _bounds(out: DataType, min_bound: Any, max_bound: Any) -> Bounds:
    if min_bound is None and max_bound is None:
        return None
    low = out.min if min_bound is None else checks.integer("min_bound", min_bound, out.min, out.max, f" for {out}")
    high = out.max if max_bound is None else checks.integer("max_bound", max_bound, out.min, out.max, f" for {out}")
    if low > high:
        raise bad_value("min_bound", low, f"at most max_bound, {high}")
    return None if (low, high) == (out.min, out.max) else (low, high)
