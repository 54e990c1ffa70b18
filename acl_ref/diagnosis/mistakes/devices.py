"""What a compiler or a GPU may do to float arithmetic: fuse a product into a sum, and divide inexactly."""

import numpy as np

from ... import neon, scalar
from ...call import Call
from ...checks import FLOAT16, FLOAT32, Array, Dtype, Value
from ...hooks import Function, implementation
from ...targets import target_named
from ...targets.common.exponentials import exp, scalar_exp
from ...targets.common.sequences import ONE, Rounding, vround_then_offset, vtimes_reciprocal
from ..reference import reference_run
from ..variants import Catalogue, Cause, Swaps, Variant

MISTAKES = Catalogue()

_fma = implementation(neon.vfma)

# OpenCL's 2.5 ulp, and half an ulp more for a quotient that goes into a sum unrounded.
_DIVISION_ULPS, _HALF_DIVISION_ULPS = 3, 1
# An error of 3 ulp is up to 6 in a result that lies higher in its power of two. A quotient of exponentials has two.
_RECIPROCAL_ULPS, _EXPONENTIAL_ULPS = 6, 16


class _Remembering(np.ndarray):
    """A rounded result that keeps its two operands, so that the next step can take it unrounded."""

    operands: tuple[Array, Value] | None = None


def _remembering(operation: Function) -> Function:
    def result(a: Array, b: Value) -> Array:
        rounded = np.asarray(operation(np.asarray(a), b))
        if rounded.dtype != FLOAT32:
            return rounded
        kept = rounded.view(_Remembering)
        kept.operands = np.asarray(a), b
        return kept

    return result


def _operands_of(value: Value) -> tuple[Array, Value] | None:
    return value.operands if isinstance(value, _Remembering) else None


def _contracted(prefer_second: bool) -> Swaps:
    """A sum of two products can fuse only one of them."""

    def add(a: Array, b: Value, sign: int = 1) -> Array:
        first, second = _operands_of(a), _operands_of(b)
        if second and (prefer_second or not first):
            return _fma(np.asarray(a), sign * second[0], second[1])
        if first:
            return _fma(sign * np.asarray(b), *first)
        return np.asarray(a + b if sign > 0 else a - b)

    def multiply_add(total: Value, a: Array, b: Value) -> Array:
        return (_fma if a.dtype == FLOAT32 else implementation(neon.vmla))(total, a, b)

    def subtract(a: Array, b: Value) -> Array:
        return add(a, b, -1)

    return {neon.vmul: _remembering(np.multiply), neon.vadd: add, neon.vsub: subtract, neon.vmla: multiply_add}


def _fused_quantize() -> Variant:
    def times_reciprocal(v: Array, divisor: Value) -> Array:
        product: Array = _remembering(np.multiply)(v, ONE / divisor)
        return product

    def offset_then_round(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
        return scalar.saturate(rounding(add(steps, np.float32(offset))), dtype)

    add = _contracted(False)[neon.vadd]
    swaps: Swaps = {vtimes_reciprocal: times_reciprocal, scalar.divide: times_reciprocal}
    return Variant({**swaps, vround_then_offset: offset_then_round}, changes=2)


def _fused_dequantize() -> Variant:
    def multiply(v: Array, scale: Value) -> Array:
        difference = _operands_of(v)
        return np.asarray(_fma(-difference[1] * scale, difference[0], scale) if difference else v * scale)

    return Variant({neon.vsub: _remembering(np.subtract), neon.vmul: multiply}, changes=2)


@MISTAKES.add(
    "fused-multiply-add",
    "A product goes into a sum unrounded, which can move a value across a tie.",
    "Round each product to float32 as the kernel does; in C, compile with -ffp-contract=off.",
)
def fused_multiply_add(call: Call) -> list[Variant]:
    return [
        _fused_quantize().named("x * (1 / scale) + zero point is one operation", "PyTorch"),
        _fused_dequantize().named("x * scale - zero point * scale is one operation"),
        Variant(_contracted(False)),
        Variant(_contracted(True)),
    ]


def _nudged(values: Array, ulps: int) -> Array:
    step = np.nan_to_num(np.spacing(np.abs(values)), posinf=0)
    return np.asarray(values + ulps * step * (values != 0), values.dtype)


def _inexact_division(direction: int, more_ulps: int) -> Swaps:
    def divide(a: Value, b: Value) -> Array:
        quotient = np.asarray(np.divide(np.asarray(a), b))
        return _nudged(
            quotient, direction * (_HALF_DIVISION_ULPS if quotient.dtype == FLOAT16 else _DIVISION_ULPS + more_ulps)
        )

    def times_reciprocal(v: Array, divisor: Value) -> Array:
        return _nudged(np.asarray(v * (ONE / divisor)), direction * _RECIPROCAL_ULPS)

    return {scalar.divide: divide, vtimes_reciprocal: times_reciprocal}


@MISTAKES.extend(
    Cause(
        "device-division",
        "OpenCL lets a device divide with an error of 2.5 ulp, and fuse a multiply with an add. The output is within "
        "what that allows, so this is no bug.",
        'Pass accept=["device-division"], or --accept device-division.',
        native=True,
    )
)
def device_division(call: Call) -> list[Variant]:
    plan = call.plan()
    if target_named(call["target"]).exact_division or plan.accumulator is not None:
        return []
    if call.definition.float_sum and plan.output.dtype.kind == "f":  # its bound allows for a device already
        return []
    return [Variant(extremes=_device_extremes(call))]


def _device_extremes(call: Call) -> tuple[Swaps, ...]:
    steps = reference_run(call).steps
    more_ulps = _EXPONENTIAL_ULPS * bool(steps & {implementation(exp), implementation(scalar_exp)})
    contractions: list[Swaps] = [{}, _contracted(False), _contracted(True)]
    return tuple({**fused, **_inexact_division(way, more_ulps)} for fused in contractions for way in (-1, 1))
