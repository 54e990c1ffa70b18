from typing import Any

from .. import checks, dispatch, lanes
from ..errors import bad_type, bad_value
from ..formats import FIXED_POINT_TYPES, DataType, QTensor, Quant, data_type_named
from .arguments import Tensor, plain, quiet, wrapped

POLICIES = ("saturate", "wrap")
MAX_SHIFT = 7
_FIXED_POINT_OF = {DataType.S8: DataType.QS8, DataType.S16: DataType.QS16}


@quiet
def depth_convert(
    x: Any,
    data_type: str,
    *,
    policy: str = "saturate",
    shift: int = 0,
    fixed_point_position: int | None = None,
    target: str = "neon",
) -> Any:
    """Convert to another type. Narrowing shifts right first; widening shifts left afterwards.

    Floats truncate toward zero and always saturate. QS8 and QS16, with `fixed_point_position` fractional bits, convert
    only to and from F32, and come as QTensors.
    """
    target, out = dispatch.checked_target(target), data_type_named("data_type", data_type)
    policy = checks.choice("policy", policy, POLICIES)
    data, source, source_quant = _source(x, out, fixed_point_position)
    dispatch.require_row("depth_convert", source, out, ("x", "data_type"))
    if source.is_float or out.is_float:
        shift = checks.integer("shift", shift, 0, 0, " unless both types are integers")
    else:
        shift = checks.integer("shift", shift, 0, MAX_SHIFT)
    quant = _fixed_point(out, fixed_point_position) if out.is_quantized else None
    fixed = quant or source_quant
    if fixed_point_position is not None and fixed_point_position != (fixed and fixed.fixed_point_position):
        allowed = f"None or the tensor's own, {fixed.fixed_point_position}" if fixed else "None without QS8 or QS16"
        raise bad_value("fixed_point_position", fixed_point_position, allowed)
    parameters = (fixed.fixed_point_position,) if fixed else (policy, shift)
    kernel = dispatch.kernel(target, "depth_convert", source, out, *parameters)
    return wrapped(lanes.run(lanes.elementwise(kernel, out.dtype, data, source.dtype)), quant)


def _source(x: Any, out: DataType, position: Any) -> Tensor:
    if isinstance(x, QTensor):
        if x.quant.data_type not in FIXED_POINT_TYPES:
            raise bad_type("x.quant", x.quant, "QS8 or QS16; use dequantize, or convert the stored integers in x.data")
        return Tensor(x.data, x.quant.data_type, x.quant)
    source = plain("x", x)
    if position is not None and out is DataType.F32 and source.data_type in _FIXED_POINT_OF:
        quant = _fixed_point(_FIXED_POINT_OF[source.data_type], position)
        return Tensor(source.data, quant.data_type, quant)
    return source


def _fixed_point(data_type: DataType, position: Any) -> Quant:
    bits = checks.integer("fixed_point_position", position, 0, 8 * data_type.dtype.itemsize - 1, f" for {data_type}")
    return Quant(data_type, 2.0**-bits)
