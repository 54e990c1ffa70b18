"""How Arm Compute Library takes a mean: a pass for each axis, the innermost first. Every pass rounds."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ...checks import Dtype, Value
from ...engine.mean import MeanKernel
from ...errors import bad_value
from ...geometry import Shape
from ...hooks import hookable
from ...kernel import Kernel
from ...parameters.mean import Mean

_LONGEST_AXIS = 2**23  # more 8-bit values could overflow an int32 sum


class Pass(NamedTuple):
    """One pass of a mean, which averages along one axis."""

    axis: int
    length: int
    along_rows: bool  # over the last axis
    is_first: bool
    is_last: bool


@hookable
def innermost_first(axes: Shape) -> Shape:
    """The order of the passes. The library follows its caller's list, and its own axis numbers start innermost."""
    return axes[::-1]


def chained(p: Mean, kernel_of: Callable[[Pass], MeanKernel], between: Dtype, start: Kernel | None = None) -> Kernel:
    """The kernel of a mean's last pass, linked to those of the passes before it.

    `kernel_of` builds one pass's kernel, `between` is the type of the results that a pass hands on, and `start` is a
    kernel to run on the input first.
    """
    if not p.axes:
        raise bad_value("axis", (), "at least one axis in Arm Compute Library")
    if p.quants and max(p.shape[axis] for axis in p.axes) > _LONGEST_AXIS:
        raise bad_value("x.shape", p.shape, f"at most {_LONGEST_AXIS:,} along an axis of a quantized mean")
    kernel, order = start, innermost_first(p.axes)
    parameters: dict[str, Value] = {}
    for number, axis in enumerate(order):
        this = kernel_of(Pass(axis, p.shape[axis], axis == len(p.shape) - 1, axis == order[0], axis == order[-1]))
        own = {"axis": axis, "count": p.shape[axis], **this.parameters}
        parameters = parameters | {f"pass_{number}_{name}": value for name, value in own.items()}
        kernel = replace(this, earlier=kernel, earlier_type=between, parameters=parameters)
    assert kernel
    return kernel
