from typing import Any

from .. import checks, dispatch, geometry, lanes
from ..errors import bad_value
from ..formats import Quant
from ..kernels import reduce
from ..kernels.activation import followed_by
from ..kernels.pooling import Pooling
from .arguments import as_nhwc, checked_activation, checked_layout, float_or_quantized, output_quant, quiet, wrapped

KINDS = ("max", "avg", "l2")


@quiet
def pool2d(
    x: Any,
    kind: str,
    size: Any = None,
    *,
    stride: Any = 1,
    padding: Any = 0,
    exclude_padding: bool = True,
    ceil_mode: bool = False,
    layout: str = "NHWC",
    quant: Quant | None = None,
    activation: str | None = None,
    target: str = "neon",
) -> Any:
    """The "max", "avg" or (floats only) "l2" of each window. `size=None` pools each whole image.

    With `exclude_padding=False`, padding counts in an average as real 0.
    """
    target, layout = dispatch.checked_target(target), checked_layout(layout)
    source = float_or_quantized("x", x)
    data_type, pixels = source.data_type, as_nhwc("x", source.data, layout)
    dispatch.require_row("pool2d", data_type, data_type, ("x", "x"))
    kind = checks.choice(
        "kind" if data_type.is_float else f"kind for {data_type}", kind, KINDS[: 2 + data_type.is_float]
    )
    quant = output_quant(quant, source)
    rows, columns = window = pooling_window(pixels.shape, size, stride, padding, ceil_mode)
    pooling = Pooling(kind, layout, (rows.size, columns.size), columns.stride, source.quant, quant)
    kernel = dispatch.kernel(target, "pool2d", data_type, data_type, pooling)
    kernel = followed_by(kernel, checked_activation(activation), quant)
    job = reduce.pool(kernel, pixels, data_type.dtype, pooling, window, checks.flag("exclude_padding", exclude_padding))
    return wrapped(lanes.run(job), quant)


def pooling_window(nhwc: geometry.Shape, size: Any, stride: Any, padding: Any, ceil_mode: Any) -> geometry.Window:
    size = (max(nhwc[1], 1), max(nhwc[2], 1)) if size is None else geometry.pair("size", size)
    if size[0] * size[1] > reduce.MAX_CELLS:
        raise bad_value("size", size, f"a window of at most {reduce.MAX_CELLS:,} positions")
    window = geometry.sliding(nhwc[1:3], size, stride, padding, 1, checks.flag("ceil_mode", ceil_mode))
    if any(max(axis.before, axis.after) >= axis.size for axis in window):
        raise bad_value("padding", padding, f"smaller than the window, {size}, so that every window holds some input")
    return window
