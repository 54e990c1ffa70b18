from typing import Any

from .. import dispatch, lanes
from ..checks import Array
from ..errors import bad_type
from ..formats import SYMMETRIC_TYPES, QTensor, Quant, data_type_named
from .arguments import float_or_quantized, quantized, quiet


@quiet
def quantize(x: Any, quant: Quant, *, target: str = "neon") -> QTensor:
    """round(x / scale) + offset, saturated. `x` is a float array, or a QTensor to requantize.

    Infinities saturate and NaN gives the zero point.
    """
    target = dispatch.checked_target(target)
    data, source, source_quant = float_or_quantized("x", x)
    if not isinstance(quant, Quant):
        raise bad_type("quant", quant, "a Quant")
    out = quant.data_type
    dispatch.require_row("quantize", source, out, ("x", "quant.data_type"))
    parameters = (source_quant, quant) if source_quant else (quant, data.shape[-1:] < (8,))
    kernel = dispatch.kernel(target, "quantize", source, out, *parameters)
    if out in SYMMETRIC_TYPES:
        job = lanes.elementwise(kernel, out.dtype, data, source.dtype, quant.scale_for(data.shape))
    else:
        job = lanes.as_one_row(kernel, out.dtype, source.dtype, data)
    return QTensor(lanes.run(job), quant)


@quiet
def dequantize(t: QTensor, data_type: str = "F32", *, target: str = "neon") -> Array:
    """scale * (value - offset), computed in float32, as F32 or F16."""
    target, out = dispatch.checked_target(target), data_type_named("data_type", data_type)
    quant, data = quantized("t", t).quant, t.data
    dispatch.require_row("dequantize", quant.data_type, out, ("t", "data_type"))
    kernel = dispatch.kernel(target, "dequantize", quant.data_type, out, quant)
    return lanes.run(lanes.elementwise(kernel, out.dtype, data, data.dtype, quant.scale_for(data.shape)))
