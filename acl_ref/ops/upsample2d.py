from typing import Any

from .. import dispatch, geometry, lanes
from ..kernels import upsample
from .arguments import as_nhwc, checked_layout, float_or_quantized, quiet, wrapped


@quiet
def upsample2d(x: Any, stride: Any, *, padding: Any = 0, layout: str = "NHWC", target: str = "neon") -> Any:
    """Spread the pixels `stride` apart and pad them. New positions hold real 0, which is the zero point."""
    target, layout = dispatch.checked_target(target), checked_layout(layout)
    data, data_type, quant = float_or_quantized("x", x)
    dispatch.require_row("upsample2d", data_type, data_type, ("x", "x"))
    pixels = as_nhwc("x", data, layout)
    window = geometry.upsampled(pixels.shape[1:3], stride, padding)
    kernel = dispatch.kernel(target, "upsample2d", data_type, data_type, quant)
    return wrapped(lanes.run(upsample.upsample(kernel, pixels, data_type.dtype, window, layout)), quant)
