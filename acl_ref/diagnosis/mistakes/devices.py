"""What a compiler or a GPU may do to float arithmetic: fuse a product into a sum, and divide inexactly."""

import numpy as np

from ... import scalar, simd
from ...call import Call
from ...checks import FLOAT16, FLOAT32, Array, Dtype, Value
from ...hooks import Function, implementation
from ...targets import target_named
from ...targets.common.exponentials import exp, scalar_exp
from ...targets.common.sequences import ONE, Rounding, vround_then_offset, vtimes_reciprocal
from ...targets.opencl import generate_proposals
from ..reference import reference_run
from ..tolerance import float_sum
from ..variants import Catalogue, Cause, Swaps, Variant
from .rounding import ALWAYS_MULTIPLYING, OFFSET_FIRST

MISTAKES = Catalogue()

_fma = implementation(simd.vfma)

# OpenCL's 2.5 ulp, and half an ulp more for a quotient that goes into a sum unrounded.
_DIVISION_ULPS, _HALF_DIVISION_ULPS = 3, 1
# An error of 3 ulp in one factor can be 6 ulp of the product, since an ulp's relative size varies by a factor of 2.
# A quotient of two exponentials has two such errors.
_RECIPROCAL_ULPS = _EXP_ULPS = 6
_QUOTIENT_OF_EXPONENTIALS_ULPS = 16


class _Remembering(np.ndarray):
    """A rounded result that keeps its two operands, so that the next instruction can use it unrounded."""

    operands: tuple[Array, Value] | None = None


def _remembering(operation: Function) -> Function:
    """`operation`, but its float32 results keep their operands."""

    def result(a: Array, b: Value) -> Array:
        rounded = np.asarray(operation(np.asarray(a), b))
        if rounded.dtype != FLOAT32:
            return rounded
        kept = rounded.view(_Remembering)
        kept.operands = np.asarray(a), b
        return kept

    return result


def _operands_of(value: Value) -> tuple[Array, Value] | None:
    """The two operands that a result was computed from, if it has kept them; otherwise None."""
    return value.operands if isinstance(value, _Remembering) else None


def contracted(prefer_second: bool) -> Swaps:
    """Swaps that fuse each float32 product into the sum that takes it, as a compiler may.

    A sum of two products can fuse only one of them, and `prefer_second` says which.
    """

    def add(a: Array, b: Value, sign: int = 1) -> Array:
        first, second = _operands_of(a), _operands_of(b)
        if second and (prefer_second or not first):
            return _fma(np.asarray(a), sign * second[0], second[1])
        if first:
            return _fma(sign * np.asarray(b), *first)
        return np.asarray(a + b if sign > 0 else a - b)

    def multiply_add(total: Value, a: Array, b: Value) -> Array:
        return (_fma if a.dtype == FLOAT32 else implementation(simd.vmla))(total, a, b)

    def subtract(a: Array, b: Value) -> Array:
        return add(a, b, -1)

    return {simd.vmul: _remembering(np.multiply), simd.vadd: add, simd.vsub: subtract, simd.vmla: multiply_add}


def _fused_quantize() -> Variant:
    """The variant that quantizes with one fused x * (1 / scale) + zero point."""

    def times_reciprocal(v: Array, divisor: Value) -> Array:
        product: Array = _remembering(np.multiply)(v, ONE / divisor)
        return product

    def offset_then_round(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
        return scalar.saturate(rounding(add(steps, np.float32(offset))), dtype)

    add = contracted(False)[simd.vadd]
    swaps: Swaps = {vtimes_reciprocal: times_reciprocal, scalar.divide: times_reciprocal}
    return Variant({**swaps, vround_then_offset: offset_then_round}, changes=2).unless(
        OFFSET_FIRST & ALWAYS_MULTIPLYING
    )


def _fused_dequantize() -> Variant:
    """The variant that dequantizes with one fused x * scale - zero point * scale."""

    def multiply(v: Array, scale: Value) -> Array:
        difference = _operands_of(v)
        return np.asarray(_fma(-difference[1] * scale, difference[0], scale) if difference else v * scale)

    return Variant({simd.vsub: _remembering(np.subtract), simd.vmul: multiply}, changes=2)


@MISTAKES.add(
    "fused-multiply-add",
    "A product goes into a sum unrounded, which can move a value across a tie.",
    "Round each product to float32 as the kernel does; in C, compile with -ffp-contract=off.",
)
def fused_multiply_add(call: Call) -> list[Variant]:
    """The variants that fuse a product into a sum: in quantizing, in dequantizing, or wherever a compiler may."""
    return [
        _fused_quantize().named("x * (1 / scale) + zero point is one operation", "PyTorch"),
        _fused_dequantize().named("x * scale - zero point * scale is one operation"),
        Variant(contracted(False)).named("the compiler fuses"),
        Variant(contracted(True)).named("the compiler fuses, and of two products takes the second"),
    ]


def _nudged(values: Array, ulps: int) -> Array:
    """Move each float up by so many ulps, or down if that is negative. Zeros and infinities stay."""
    ulp = np.nan_to_num(np.spacing(np.abs(values)), posinf=0)
    return np.asarray(values + ulps * ulp * (values != 0), values.dtype)


def _inexact_division(direction: int, more_ulps: int) -> Swaps:
    """Swaps under which every quotient errs as far as OpenCL allows, and `more_ulps` further, up (1) or down (-1)."""

    def divide(a: Value, b: Value) -> Array:
        quotient = np.asarray(np.divide(np.asarray(a), b))
        return _nudged(
            quotient, direction * (_HALF_DIVISION_ULPS if quotient.dtype == FLOAT16 else _DIVISION_ULPS + more_ulps)
        )

    def times_reciprocal(v: Array, divisor: Value) -> Array:
        return _nudged(np.asarray(v * (ONE / divisor)), direction * _RECIPROCAL_ULPS)

    return {scalar.divide: divide, vtimes_reciprocal: times_reciprocal}


def _inexact_box_growth(direction: int) -> Swaps:
    """Swaps under which the exp of generate_proposals errs as far as OpenCL allows, up (1) or down (-1)."""
    box_exp = generate_proposals.ARITHMETIC.exp
    return {box_exp: lambda x: _nudged(implementation(box_exp)(x), direction * _EXP_ULPS)}


def _clamp_dropping_nan(v: Array, low: float, high: float) -> Array:
    """OpenCL does not define min and max of NaN. An NVIDIA GPU returns the other operand."""
    return np.asarray(np.fmin(np.fmax(v, v.dtype.type(low)), v.dtype.type(high)))


@MISTAKES.extend(
    Cause(
        "device-division",
        "OpenCL lets a device divide with an error of 2.5 ulp, take exp to 3 ulp, fuse a multiply with an add, and "
        "clamp NaN to a bound. The output is within what that allows, so on a GPU this is no bug.",
        'None is needed. To sign the device off, pass accept=["device-division"], or --accept device-division.',
        native=True,
        harmless=True,
    )
)
def device_division(call: Call) -> list[Variant]:
    """On a target whose division may be inexact, the variant that allows any output that OpenCL does.

    A call with an accumulator has none. Nor has a float sum, whose bound allows for a device already.
    """
    plan = call.plan()
    if target_named(call["target"]).exact_division or plan.accumulator is not None:
        return []
    if plan.output.dtype.kind == "f" and float_sum(call, plan):
        return []
    return [Variant(extremes=_device_extremes(call))]


def _device_extremes(call: Call) -> tuple[Swaps, ...]:
    """The swaps that give the lowest and the highest results which a device may give."""
    functions_run = reference_run(call).functions_run
    more_ulps = _QUOTIENT_OF_EXPONENTIALS_ULPS * bool(functions_run & {implementation(exp), implementation(scalar_exp)})
    contractions: list[Swaps] = [{}, contracted(False), contracted(True)]
    return tuple(
        {**fused, **_inexact_division(way, more_ulps), **_inexact_box_growth(way), simd.vclamp: _clamp_dropping_nan}
        for fused in contractions
        for way in (-1, 1)
    )
