"""What an output element would be without any rounding, wrapping or saturation.

Values are in the output's stored units, so `result - exact` is the error in steps. They are Fractions, except where the
answer is irrational (softmax, L2 pooling) or not finite.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from ..formats import QTensor, Quant
from ..geometry import Shape
from ..kernels.activation import bounds_of
from .calls import Call
from .terms import BEYOND, INPUT, WEIGHTED, element, offset_of, terms, weighted_sum

Number: TypeAlias = Fraction | float


def number(value: Any) -> Number:
    """A stored value as the kernels read it: float64 input is first rounded to float32."""
    if isinstance(value, int | np.integer):
        return Fraction(int(value))
    value = float(np.float32(value))
    return Fraction(value) if math.isfinite(value) else value


def _scale(quant: Quant, shape: Shape, index: Shape) -> Number:
    return number(element(quant.scale_for(shape), index))


def real_at(tensor: Any, index: Shape) -> Number:
    if not isinstance(tensor, QTensor):
        return number(element(tensor, index))
    return (number(element(tensor.data, index)) - tensor.quant.offset) * _scale(tensor.quant, tensor.shape, index)


def _stored(call: Call, real: Number, index: Shape) -> Number:
    quant = call.output_quant
    return real if quant is None else real / _scale(quant, np.shape(call.source), index) + quant.offset


def _output_stage(call: Call, index: Shape) -> Number:
    total = number(call["acc"][index]) + (0 if call["bias"] is None else number(element(call["bias"], index or (0,))))
    shift, offset = int(element(call["shift"], index or (0,))), int(call["offset"])
    multiplier = number(element(call["multiplier"], index or (0,)))
    if call["stage"] == "quantize_down":
        return (total + offset) * multiplier / Fraction(2) ** shift
    if call["stage"] == "quantize_down_float":
        return total * number(float(call["multiplier"])) + offset
    return total * multiplier / Fraction(2) ** (31 + shift) + offset


def _depth_convert(call: Call, index: Shape) -> Number:
    value, position, out = real_at(call["x"], index), call["fixed_point_position"], call["data_type"]
    if position is not None and not isinstance(call["x"], QTensor):
        return value * Fraction(2) ** (int(position) if out.is_quantized else -int(position))
    widening = out.dtype.itemsize > min(np.asarray(call["x"]).itemsize, 4)
    return value * Fraction(2) ** (int(call["shift"]) if widening else -int(call["shift"]))


def _input_scale(call: Call) -> Number:
    return number(call.source.quant.scale) if isinstance(call.source, QTensor) else Fraction(1)


def counted(call: Call, kinds: Any) -> Any:
    """The positions of a pooling window that take part."""
    return kinds == INPUT if call["exclude_padding"] or call["kind"] == "max" else kinds != BEYOND


def _pool2d(call: Call, index: Shape) -> Number:
    values, kinds, _, _ = terms(call, index)
    values = values[counted(call, kinds)].astype(np.int64 if isinstance(call["x"], QTensor) else np.float32)
    values -= offset_of(call["x"])
    if call["kind"] == "l2":
        return math.sqrt(np.mean(values.astype(float) ** 2))
    if call["kind"] == "max":
        pooled = number(values.max())
    elif values.dtype.kind == "i":
        pooled = Fraction(int(values.sum()), values.size)
    else:
        pooled = sum(map(number, values.flat), Fraction(0)) / values.size
    return _stored(call, pooled * _input_scale(call), index)


def _weighted(call: Call, index: Shape) -> Number:
    found = terms(call, index)
    summed = weighted_sum(call, found)
    total = Fraction(summed) if math.isfinite(summed) else summed
    if call["bias"] is not None:
        total += number(call["bias"][found.channel])
    if not isinstance(call["weights"], QTensor):
        return total
    return _stored(
        call, total * _input_scale(call) * number(element(call["weights"].quant.scale, (found.channel,))), index
    )


def _softmax(call: Call, index: Shape) -> Number:
    row = np.asarray(call["x"])[index[:-1]].astype(np.float32).astype(float)
    exponentials = np.exp((row - row.max()) * float(_input_scale(call) * number(float(call["beta"]))))
    return _stored(call, float(exponentials[index[-1]] / exponentials.sum()), index)


_RULES: dict[str, Callable[[Call, Shape], Number]] = {
    "output_stage": _output_stage,
    "quantize": lambda call, index: _stored(call, real_at(call["x"], index), index),
    "dequantize": lambda call, index: real_at(call["t"], index),
    "depth_convert": _depth_convert,
    "pool2d": _pool2d,
    "upsample2d": lambda call, index: number(terms(call, index).values.flat[0]),
    "add": lambda call, index: _stored(call, real_at(call["a"], index) + real_at(call["b"], index), index),
    "softmax": _softmax,
} | dict.fromkeys(WEIGHTED, _weighted)


@np.errstate(all="ignore")
def exact_value(call: Call, index: Shape) -> Number:
    return _RULES[call.operator](call, index)


def output_range(call: Call, dtype: Any) -> tuple[float, float]:
    """The lowest and highest result: the type's range, narrowed by bounds or an activation."""
    if dtype.kind == "f":
        return bounds_of(call["activation"], None) or (-math.inf, math.inf)
    limits, quant = np.iinfo(dtype), call.output_quant
    low = limits.min if call["min_bound"] is None else call["min_bound"]
    high = limits.max if call["max_bound"] is None else call["max_bound"]
    return bounds_of(call["activation"], quant) or (low, high)
