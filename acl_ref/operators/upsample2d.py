"""Upsampling by inserting zeros, the first half of a deconvolution."""

from .. import dispatch, geometry
from ..choices import Layout, TargetName
from ..engine import upsample
from ..engine.windows import padding_value
from ..formats import TensorLike
from ..geometry import Lengths, Shape
from ..plan import Plan, one_output
from .common.arguments import checked_layout, float_or_quantized, four_dimensional
from .common.definition import Operator, returns_like_x
from .common.exact import Number, number
from .common.terms import window_terms


@returns_like_x
def upsample2d(
    x: TensorLike, stride: Lengths, *, padding: Lengths = 0, layout: Layout = "NHWC", target: TargetName = "neon"
) -> Plan[None]:
    """Spread the pixels of a batch of images apart, which is the first half of a deconvolution.

    The new positions hold real 0, which is stored as the zero point.

    Args:
        x: The images: a four-dimensional QTensor, or floats.
        stride: How far apart the pixels land: an int, or (height, width).
        padding: What is added around the result: an int, (height, width) or (top, bottom, left, right).
        layout: The order of the axes of `x` and of the result: "NHWC" or "NCHW".
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for quantized input, and an array for floats.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shapes do not fit together, or a value is out of its range.
    """
    source, layout = float_or_quantized("x", x), checked_layout(layout)
    entry = dispatch.entry(target, "upsample2d", source.data_type, source.data_type, ("x", "x"))
    window = geometry.upsampled(four_dimensional("x", source.data, layout).shape[1:3], stride, padding)
    fill = padding_value(source.quant)
    job = upsample.upsample(dispatch.kernel(entry, None), source.data, source.dtype, window, layout, fill)
    return Plan(entry, None, {"x": source}, one_output(job, source.quant), job, None, layout, window, transposed=True)


def _exact(plan: Plan[None], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    return number(window_terms(plan, index).values.flat[0])


def _resolved(plan: Plan[None]) -> dict[str, object]:
    """The padding as it is added. The plan's window has it negated, since a transposed window cuts it off."""
    return {"padding": tuple(-cut for axis in plan.window or () for cut in (axis.before, axis.after))}


OPERATOR = Operator(upsample2d, ("x",), _exact, terms=window_terms, resolved=_resolved)
