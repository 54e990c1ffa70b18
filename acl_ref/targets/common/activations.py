"""What the targets' activation kernels share."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from ... import scalar
from ...checks import Array, Value
from ...formats import DataType, Quant, zero_point
from ...hooks import CLAMPED, alias, hookable, instruction
from ...kernel import Kernel, Loop
from ...parameters.activation import Activation
from ...parameters.clamps import activation_bounds
from ..target import Entry, Verified
from .sequences import ONE, real_value, round_then_offset

Builders: TypeAlias = Mapping[str, Callable[[Activation], Kernel]]  # by function

THREE = np.float32(3)


@instruction(lambda test, above, otherwise: above if test > 0 else otherwise)
def vselect_by_sign(test: Array, above: Value, otherwise: Value) -> Array:
    """`above` where `test` is above 0, and `otherwise` elsewhere. On Neon this is vcgt, then vbsl."""
    return np.where(test > 0, above, otherwise)


select_by_sign = alias("select_by_sign", vselect_by_sign, "test > 0 ? above : otherwise.")


def with_zero_above_minus_zero(clamped: Array, low: float) -> Array:
    """Turn -0 into 0 if the lower bound is 0, as a maximum that ranks 0 above -0 does."""
    return clamped + np.float32(0) if low == 0 else clamped


@instruction(lambda s, low, high: s, CLAMPED)
def clamp_dropping_nan(s: Array, low: float, high: float) -> Array:
    """Clamp floats as std::min(high, std::max(low, s)) does, which turns NaN into `low`."""
    clamped = np.asarray(s.clip(np.float32(low), np.float32(high)))
    np.copyto(clamped, np.float32(low), where=np.isnan(s))
    return with_zero_above_minus_zero(clamped, low)


@hookable
def stored_bounds(clamp: str, quant: Quant) -> tuple[float, float]:
    """The lowest and highest result of a clamping activation, as stored values of `quant`."""
    return activation_bounds(clamp, quant)


def logistic(exp: Loop, s: Array) -> Array:
    """1 / (1 + exp(-s)) in scalar code, with the given approximation of exp."""
    return scalar.divide(ONE, scalar.add(exp(-s), ONE))


def leaky_relu(alpha: np.float32, s: Array) -> Array:
    """s above 0, and alpha * s below, in scalar code."""
    return select_by_sign(s, s, scalar.multiply(s, alpha))


def through_floats(function: Loop, p: Activation) -> Loop:
    """A scalar loop that dequantizes, applies `function`, and quantizes with ties away from zero."""
    source_offset, out_offset = zero_point(p.source), zero_point(p.out)

    def element(s: Array) -> Array:
        steps = scalar.divide(function(real_value(s, source_offset, p.source.scale)), p.out.scale)
        return round_then_offset(steps, out_offset, p.dtype, scalar.round_away)

    return element


def entries_of(builders: Mapping[DataType, Builders], verified: Verified) -> Iterator[Entry]:
    """An activation's entries, from a table of kernel builders by data type and function."""
    for data_type, by_function in builders.items():
        for function, build in by_function.items():
            yield Entry(data_type, data_type, build, verified, function)
