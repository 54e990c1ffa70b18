"""Conversion between plain integer, float and fixed-point types."""

from collections.abc import Callable
from fractions import Fraction
from typing import Concatenate, Literal, Protocol, TypeAlias, cast, get_args, overload

from .. import checks, dispatch
from ..checks import Array
from ..choices import TargetName
from ..engine.job import by_rows
from ..errors import bad_type, bad_value
from ..formats import FIXED_POINT_TYPES, DataType, DataTypeLike, QTensor, Quant, TensorLike, data_type_named
from ..geometry import Shape
from ..parameters.conversions import Conversion
from ..plan import AnyPlan, Operand, Plan, one_output
from .common.arguments import plain, quantized
from .common.definition import Operator, P, returns_tensor
from .common.exact import Number, in_steps, real_at

Policy: TypeAlias = Literal["saturate", "wrap"]
POLICIES: tuple[Policy, ...] = get_args(Policy)
MAX_SHIFT = 7
_FIXED_POINT_OF = {DataType.S8: DataType.QS8, DataType.S16: DataType.QS16}
_FixedPoint = Literal["QS8", "QS16", DataType.QS8, DataType.QS16]


class _ByDataType(Protocol[P]):
    """Tells a type checker that QS8 and QS16 give a QTensor, and the other types an array."""

    @overload
    def __call__(self, x: TensorLike, data_type: _FixedPoint, *args: P.args, **kwargs: P.kwargs) -> QTensor: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: TensorLike, data_type: DataTypeLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


def _returns_by_data_type(planner: Callable[Concatenate[TensorLike, DataTypeLike, P], AnyPlan]) -> _ByDataType[P]:
    """Make the public function, with the return types of `_ByDataType`."""
    return cast(_ByDataType[P], returns_tensor(planner))


@_returns_by_data_type
def depth_convert(
    x: TensorLike,
    data_type: DataTypeLike,
    *,
    policy: Policy = "saturate",
    shift: int = 0,
    fixed_point_position: int | None = None,
    target: TargetName = "neon",
) -> Plan[Conversion]:
    """Convert to another plain integer, float or fixed-point type, as a cast does.

    Floats truncate toward zero and always saturate. The fixed-point types QS8 and QS16 convert to and from F32, and to
    another position of their own point.

    Args:
        x: An array, or a QTensor of type QS8 or QS16.
        data_type: The type of the result, such as "U8", "S32", "F16" or "QS8".
        policy: What becomes of an integer that does not fit: "saturate" or "wrap".
        shift: From 0 to 7, between plain integers. Narrowing first shifts right, and widening then shifts left.
        fixed_point_position: The fractional bits of a QS8 or QS16 result, or of int8 or int16 data that go to F32.
        target: The runtime whose arithmetic to follow.

    Returns:
        A QTensor for QS8 and QS16, and an array for the other types.

    Raises:
        BadTypeError: An argument has the wrong type, or the target has no kernel for these data types.
        BadValueError: The shift or the position is out of range, or does not go with these types.
    """
    out, policy = data_type_named("data_type", data_type, plain=True), checks.choice("policy", policy, POLICIES)
    source = _source(x, out, fixed_point_position)
    entry = dispatch.entry(target, "depth_convert", source.data_type, out, ("x", "data_type"))
    if entry.source.is_float or out.is_float or out.is_quantized:
        shift = checks.integer("shift", shift, 0, 0, " unless both types are plain integers")
    else:
        shift = checks.integer("shift", shift, 0, MAX_SHIFT)
    quant = _fixed_point(out, fixed_point_position) if out.is_quantized else None
    if quant is None and fixed_point_position not in (None, source.quant and source.quant.fixed_point_position):
        allowed = f"None or the tensor's own, {_position(source.quant)}" if source.quant else "None without QS8 or QS16"
        raise bad_value("fixed_point_position", fixed_point_position, allowed)
    p = Conversion(out.dtype, policy, shift, _position(quant) - _position(source.quant))
    job = by_rows(dispatch.kernel(entry, p), out.dtype, source.dtype, source.data.shape, source.data)
    return Plan(entry, p, {"x": source}, one_output(job, quant), job)


def _position(quant: Quant | None) -> int:
    """How many fractional bits a fixed-point quantization has; 0 for a plain type."""
    return (quant and quant.fixed_point_position) or 0


def _source(x: object, out: DataType, position: object) -> Operand:
    """The input. Plain int8 or int16 data that come with a fixed-point position are read as QS8 or QS16."""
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
    """The quantization of QS8 or QS16 with `position` fractional bits."""
    bits = checks.integer("fixed_point_position", position, 0, 8 * data_type.dtype.itemsize - 1, f" for {data_type}")
    return Quant(data_type, 2.0**-bits)


def _exact(plan: Plan[Conversion], index: Shape) -> Number:
    """The output element at `index` without any rounding or saturation, in steps of the output."""
    x, p = plan.operands["x"], plan.parameters
    widening = p.dtype.itemsize > x.dtype.itemsize
    return in_steps(plan, real_at(x, index) * Fraction(2) ** (p.shift if widening else -p.shift), index)


def _resolved(plan: Plan[Conversion]) -> dict[str, object]:
    """For `kernel_parameters`, return the shift, and how many more fraction bits the output has than the input."""
    return {"shift": plan.parameters.shift, "more_fraction_bits": plan.parameters.more_fraction_bits}


OPERATOR = Operator(depth_convert, ("x",), _exact, choices={"policy": POLICIES}, resolved=_resolved)
