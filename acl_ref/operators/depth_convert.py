"""Conversion between plain integer, float and fixed-point types."""

from collections.abc import Callable
from fractions import Fraction
from typing import Concatenate, Literal, Protocol, cast, overload

from .. import checks, dispatch
from ..checks import Array
from ..choices import TargetName
from ..engine.job import by_rows
from ..errors import bad_type, bad_value
from ..formats import FIXED_POINT_TYPES, DataType, QTensor, Quant, TensorLike, data_type_named
from ..geometry import Shape
from ..parameters.conversions import Conversion
from ..plan import AnyPlan, Operand, Plan, one_output
from .common.arguments import plain, quantized
from .common.definition import Operator, P, returns_tensor
from .common.exact import Number, in_steps, real_at

POLICIES = ("saturate", "wrap")
MAX_SHIFT = 7
_FIXED_POINT_OF = {DataType.S8: DataType.QS8, DataType.S16: DataType.QS16}
_FixedPoint = Literal["QS8", "QS16", "qs8", "qs16", DataType.QS8, DataType.QS16]


class _ByDataType(Protocol[P]):
    @overload
    def __call__(self, x: TensorLike, data_type: _FixedPoint, *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: TensorLike, data_type: str, *args: P.args, **kwargs: P.kwargs) -> Array: ...


def _returns_by_data_type(planner: Callable[Concatenate[TensorLike, str, P], AnyPlan]) -> _ByDataType[P]:
    return cast(_ByDataType[P], returns_tensor(planner))


@_returns_by_data_type
def depth_convert(
    x: TensorLike,
    data_type: str,
    *,
    policy: str = "saturate",
    shift: int = 0,
    fixed_point_position: int | None = None,
    target: TargetName = "neon",
) -> Plan[Conversion]:
    """Convert to another type. Narrowing shifts right first; widening shifts left afterwards.

    Floats truncate toward zero and always saturate. QS8 and QS16, with `fixed_point_position` fractional bits, convert
    only to and from F32, and come as QTensors.
    """
    out, policy = data_type_named("data_type", data_type), checks.choice("policy", policy, POLICIES)
    source = _source(x, out, fixed_point_position)
    entry = dispatch.entry(target, "depth_convert", source.data_type, out, ("x", "data_type"))
    if entry.source.is_float or out.is_float:
        shift = checks.integer("shift", shift, 0, 0, " unless both types are integers")
    else:
        shift = checks.integer("shift", shift, 0, MAX_SHIFT)
    quant = _fixed_point(out, fixed_point_position) if out.is_quantized else None
    fixed = quant or source.quant
    position = fixed.fixed_point_position if fixed else None
    if fixed_point_position is not None and fixed_point_position != position:
        allowed = f"None or the tensor's own, {position}" if fixed else "None without QS8 or QS16"
        raise bad_value("fixed_point_position", fixed_point_position, allowed)
    p = Conversion(out.dtype, policy, shift, position or 0)
    job = by_rows(dispatch.kernel(entry, p), out.dtype, source.dtype, source.data.shape, source.data)
    return Plan(entry, p, {"x": source}, one_output(job, quant), job)


def _source(x: object, out: DataType, position: object) -> Operand:
    if isinstance(x, QTensor):
        if x.quant.data_type not in FIXED_POINT_TYPES:
            raise bad_type("x.quant", x.quant, "QS8 or QS16; use dequantize, or convert the stored integers in x.data")
        return quantized("x", x)
    source = plain("x", x)
    if position is not None and out is DataType.F32 and source.data_type in _FIXED_POINT_OF:
        quant = _fixed_point(_FIXED_POINT_OF[source.data_type], position)
        return Operand(source.data, quant.data_type, quant)
    return source


def _fixed_point(data_type: DataType, position: object) -> Quant:
    bits = checks.integer("fixed_point_position", position, 0, 8 * data_type.dtype.itemsize - 1, f" for {data_type}")
    return Quant(data_type, 2.0**-bits)


def _exact(plan: Plan[Conversion], index: Shape) -> Number:
    x, p = plan.operands["x"], plan.parameters
    widening = p.dtype.itemsize > x.dtype.itemsize
    return in_steps(plan, real_at(x, index) * Fraction(2) ** (p.shift if widening else -p.shift), index)


def _resolved(plan: Plan[Conversion]) -> dict[str, object]:
    return {"shift": plan.parameters.shift}


OPERATOR = Operator(depth_convert, ("x",), _exact, choices={"policy": POLICIES}, resolved=_resolved)
