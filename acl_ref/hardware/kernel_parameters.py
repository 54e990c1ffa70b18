"""The numbers that a C or RTL kernel is given for a call, in place of the call's scales and named options."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import checks
from ..call import as_call
from ..checks import FLOAT32, Array
from ..choices import TargetName
from ..engine.job import Job
from ..errors import bad_value
from ..kernel import SoftmaxKernel
from ..multiplier import split_one
from ..plan import AnyPlan
from ..targets import TARGETS, target_named

_LARGEST_REAL_MULTIPLIER = 2.0**31 - 2**7  # the largest float32 that a shift of 31 to the left can express


@np.errstate(all="ignore")
def kernel_parameters(operator: object, /, *args: object, **kwargs: object) -> dict[str, Any]:
    """The numbers that the target's kernel works with in a call: multipliers, shifts, offsets, padding, bounds, tables.

    They are read from the kernel that computes acl_ref's own result, so a library that is given them and does the same
    arithmetic gives the same output. docs/kernel-parameters.md lists the names for each operator.

    Args:
        operator: A `Call`, or an operator followed by its arguments.
        args: The operator's positional arguments.
        kwargs: Its keyword arguments, such as `target`. With a `Call`, they replace that call's own.

    Returns:
        A new dictionary. A value is an int or a float, a tuple of ints for the geometry, or an array for a table or for
        one number for each channel. An offset is a zero point, not negated, and a positive shift is to the right.

    Raises:
        BadTypeError: The call has an argument of the wrong type, or one that the target has no kernel for.
        BadValueError: The call has a value that the operator refuses.
    """
    call = as_call(operator, args, kwargs)
    plan = call.plan()
    found = _quantizations(plan) | _window(plan)
    found["output_shape"] = plan.output.shape
    if plan.output.dtype.kind != "f":
        found["min_bound"], found["max_bound"] = plan.result_range
    if isinstance(plan.work, Job):
        kernel = plan.work.kernel
        if isinstance(kernel, SoftmaxKernel):
            found |= kernel.exponential.parameters
        found |= _byte_table(plan.work) | dict(kernel.constants) | dict(kernel.parameters)
    if call.definition.resolved:
        found |= call.definition.resolved(plan)
    return {name: _as_plain(value) for name, value in found.items()}


def _quantizations(plan: AnyPlan) -> dict[str, object]:
    """The scale and the zero point of each quantized input and output."""
    quants = {name: operand.quant for name, operand in plan.operands.items()}
    quants |= {f"output_{output.name}".rstrip("_"): output.quant for output in plan.outputs}
    found: dict[str, object] = {}
    for name, quant in quants.items():
        if quant is not None:
            found[f"{name}_scale"], found[f"{name}_offset"] = quant.scale, quant.offset
    return found


def _window(plan: AnyPlan) -> dict[str, object]:
    """A sliding window's geometry, with "same" and "valid" worked out as (top, bottom, left, right)."""
    if plan.window is None:
        return {}
    rows, columns = plan.window
    return {
        "size": (rows.size, columns.size),
        "stride": (rows.stride, columns.stride),
        "dilation": (rows.dilation, columns.dilation),
        "padding": (rows.before, rows.after, columns.before, columns.after),
    }


def _byte_table(job: Job) -> dict[str, Array]:
    """The result for each of the 256 inputs, from the lowest up, if one input byte alone decides a result."""
    kernel = job.kernel
    takes_one_byte = job.elementwise and [dtype.itemsize for dtype in job.loaded_types] == [1]
    if not takes_one_byte or kernel.leftover or any(map(np.ndim, kernel.constants.values())):
        return {}
    limits = np.iinfo(job.loaded_types[0])
    every_byte = np.arange(limits.min, limits.max + 1).astype(limits.dtype)
    return {"table": kernel.body(every_byte, *kernel.constants.values())}


def _as_plain(value: object) -> object:
    """A Python number for a single value, and for several a flat copy, which the caller is free to change."""
    if isinstance(value, np.ndarray | np.generic):
        return value.flatten() if value.ndim else value.item()
    return value


def quantize_multiplier(real: float, *, target: TargetName = "neon") -> tuple[int, int]:
    """Express a real factor as the integer multiplier and shift that the target's fixed-point kernels take.

    Arm Compute Library first rounds the factor to float32, so its multipliers have 24 significant bits. TFLite keeps it
    in float64, and rounds the multiplier to 31 bits.

    Args:
        real: The factor, from 0 up to 2**31. For a layer it is input scale * weight scale / output scale, of which
            TFLite takes the product and the quotient in float64.
        target: The runtime whose rule to follow.

    Returns:
        (multiplier, shift), where real is about multiplier / 2**31 / 2**shift. The multiplier is from 2**30 to
        2**31 - 1, or 0 for a factor below 2**-32. A positive shift is to the right; TFLite and CMSIS-NN negate it.

    Raises:
        BadValueError: The factor is negative, too large or not finite, or the target scales by floats.
        BadTypeError: The factor is not a number.
    """
    rounded = checks.real("real", real, 0, _LARGEST_REAL_MULTIPLIER)
    precision = target_named(target).multiplier_precision
    if precision is None:
        with_multipliers = [name for name in TARGETS if target_named(name).multiplier_precision is not None]
        raise bad_value("target", target, f"one whose layers scale in fixed point: {', '.join(with_multipliers)}")
    return split_one(float(rounded if precision == FLOAT32 else real))
