"""From floats to integers: choosing a quantization for some data, quantizing a bias, and measuring what was lost."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .checks import FLOAT32, FLOAT32_MAX, FLOAT64, INT32, INT64, Array
from .errors import bad_type, bad_value
from .formats import (
    ASYMMETRIC_TYPES,
    DataType,
    DataTypeLike,
    QTensor,
    Quant,
    TensorLike,
    offset_of,
    quantized_type_named,
    scales_and_offsets,
)

Method: TypeAlias = Literal["minmax", "percentile", "mse"]

_PERCENTILE = 99.99
_SHARES_OF_RANGE = 2.0 ** -np.arange(0, 8, 1 / 16)  # "mse" tries each end at these shares of the data's extreme
_MOST_VALUES_FOR_ERROR = 4096  # "mse" sums up more values than this by the means of as many equal bins


def calibrate(x: ArrayLike, data_type: DataTypeLike, *, axis: int | None = None, method: Method = "minmax") -> Quant:
    """Choose a quantization for data like `x`.

    Args:
        x: Real values that are typical of the tensor. NaN and infinities are refused, since they have no range.
        data_type: The quantized type to store them in.
        axis: The axis of the channels, to give each channel a scale of its own. By default there is one for all.
        method: How to choose the range. "minmax" covers every value. "percentile" gives up the 0.01% of the values that
            lie furthest out, in return for finer steps. "mse" searches for the range with the least mean squared error.

    Returns:
        `Quant.from_range` of the chosen range. With `axis`, the type "QSYMM8" becomes "QSYMM8_PER_CHANNEL".

    Raises:
        BadValueError: `x` is empty or not finite, or the type cannot have a scale for each channel.
        BadTypeError: `x` is not an array of numbers.
    """
    data_type, method = quantized_type_named("data_type", data_type), checks.choice("method", method, get_args(Method))
    values = _finite("x", x)
    if values.size == 0:
        raise bad_value("x.shape", values.shape, "that of at least one value")
    if axis is None:
        if data_type is DataType.QSYMM8_PER_CHANNEL:
            raise bad_value("axis", None, "the axis of the channels for QSYMM8_PER_CHANNEL")
        return Quant.from_range(*_chosen_range(values.ravel(), data_type, method), data_type)

    axis = checks.integer("axis", axis, -values.ndim, values.ndim - 1, f" for an x of {values.ndim} dimensions")
    if data_type.dtype.itemsize > 1 or data_type is DataType.QS8:
        raise bad_value("axis", axis, f"None for {data_type}; only QSYMM8, int8 and uint8 have channel scales")
    if data_type is DataType.QSYMM8_PER_CHANNEL:
        data_type = DataType.QSYMM8  # which is what each channel is on its own
    channels = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
    lows, highs = zip(*(_chosen_range(channel, data_type, method) for channel in channels), strict=True)
    per_channel_type = DataType.QSYMM8_PER_CHANNEL if data_type is DataType.QSYMM8 else data_type
    return Quant.from_range(lows, highs, per_channel_type, axis=axis % values.ndim)


def _finite(name: str, value: object) -> Array:
    """The argument `name` as an array of numbers, all of which must be finite as float32."""
    array = checks.numbers(name, value)
    for extreme in (array.min(initial=0), array.max(initial=0)):
        if not abs(float(extreme)) <= FLOAT32_MAX:
            raise bad_value(f"an element of {name}", extreme, "finite; remove or replace such values first")
    return array


def _chosen_range(values: Array, data_type: DataType, method: str) -> tuple[float, float]:
    """The (low, high) that a method picks for a flat array."""
    whole_range = float(values.min()), float(values.max())
    if method == "minmax":
        return whole_range
    values = values.astype(FLOAT64)
    if method == "mse":
        return _range_of_least_error(values, data_type)
    if data_type in ASYMMETRIC_TYPES:
        tail = (100 - _PERCENTILE) / 2
        low, high = np.percentile(values, [tail, 100 - tail])
    else:
        low, high = 0, np.percentile(np.abs(values), _PERCENTILE)
    return (float(low), float(high)) if low or high else whole_range  # nearly all zeros: the rest are the signal


def _range_of_least_error(values: Array, data_type: DataType) -> tuple[float, float]:
    """Shrink the whole range, and then each end alone, to wherever the squared error is least."""
    lowest, highest = min(values.min(), 0.0), max(values.max(), 0.0)
    summary = _summary(values)
    low, high = _best_range(lowest * _SHARES_OF_RANGE, highest * _SHARES_OF_RANGE, data_type, *summary)
    if data_type in ASYMMETRIC_TYPES:
        low, high = _best_range(lowest * _SHARES_OF_RANGE, high, data_type, *summary)
        low, high = _best_range(low, highest * _SHARES_OF_RANGE, data_type, *summary)
    # The summary is only an estimate, so the values themselves decide whether clipping pays at all.
    return _best_range([lowest, low], [highest, high], data_type, values, np.ones(values.size))


def _best_range(
    lows: ArrayLike, highs: ArrayLike, data_type: DataType, points: Array, counts: Array
) -> tuple[float, float]:
    """Of the candidate ranges, the first that loses the least in storing `points`, each as often as its count."""
    lows, highs = np.broadcast_arrays(lows, highs)
    scales, offsets = scales_and_offsets(lows[:, np.newaxis], highs[:, np.newaxis], data_type)
    scales = scales.astype(FLOAT32)
    steps = np.rint(points / scales).clip(data_type.min - offsets, data_type.max - offsets)
    best = np.argmin(np.square(steps * scales - points) @ counts)
    return float(lows[best]), float(highs[best])


def _summary(values: Array) -> tuple[Array, Array]:
    """A few points that stand for the values, and how many values each stands for."""
    if values.size <= _MOST_VALUES_FOR_ERROR:
        return values, np.ones(values.size)
    counts, _ = np.histogram(values, _MOST_VALUES_FOR_ERROR)
    sums, _ = np.histogram(values, _MOST_VALUES_FOR_ERROR, weights=values)
    return sums / np.maximum(counts, 1), counts


def quantize_bias(bias: ArrayLike, x_quant: Quant, weights_quant: Quant) -> Array:
    """A layer's real bias as the integers that are added to its accumulators.

    One unit of an accumulator is worth the input's scale times the weights' scale, so the bias is divided by that
    float32 product, and rounded with ties to even.

    Args:
        bias: One real value for each output channel.
        x_quant: The quantization of the layer's input.
        weights_quant: The quantization of its weights, which may have a scale for each output channel.

    Returns:
        An int32 array, or an int64 one for 16-bit input.

    Raises:
        BadValueError: A value is not finite or does not fit the accumulator, or the number of scales is wrong.
        BadTypeError: A quantization is not a `Quant`.
    """
    values = _finite("bias", bias).astype(FLOAT64)
    for name, quant in (("x_quant", x_quant), ("weights_quant", weights_quant)):
        if not isinstance(quant, Quant):
            raise bad_type(name, quant, "a Quant, such as a QTensor's .quant")
    if x_quant.per_channel:
        raise bad_value("x_quant", x_quant, "a quantization with one scale")
    if weights_quant.per_channel and values.shape != weights_quant.scale.shape:
        raise bad_value("bias.shape", values.shape, f"{weights_quant.scale.shape}, one value for each of the scales")
    dtype = INT64 if x_quant.data_type.dtype.itemsize > 1 else INT32
    with np.errstate(all="ignore"):
        unit = np.multiply(x_quant.scale, weights_quant.scale, dtype=FLOAT32)
        stored = np.where(values == 0, 0, np.rint(values / unit))
    limit = -float(np.iinfo(dtype).min)
    for channel in np.flatnonzero((stored < -limit) | (stored >= limit)):
        largest = limit * np.broadcast_to(unit, values.shape).flat[channel]
        allowed = f"within {largest:.3g} of 0 to fit {dtype} at these scales; give its weights a larger scale"
        raise bad_value(f"bias[{channel}]", values.flat[channel], allowed)
    return stored.astype(dtype)


def sqnr(real: ArrayLike, quantized: TensorLike) -> float:
    """The signal-to-quantization-noise ratio in decibels: 10 * log10(sum(real**2) / sum((real - quantized)**2)).

    Each further bit of precision adds about 6 dB.

    Args:
        real: The values before quantization.
        quantized: The same values afterwards: a QTensor, or the floats that it stands for.

    Returns:
        The ratio. It is infinity if nothing was lost, and minus infinity if there is noise but no signal.

    Raises:
        BadValueError: The shapes differ, or the values are none or not finite.
        BadTypeError: `quantized` holds 8-bit or 16-bit integers without their quantization.
    """
    signal = _finite("real", real).astype(FLOAT64)
    if isinstance(quantized, QTensor):
        restored = _real_values(quantized)
    elif (restored := _finite("quantized", quantized)).dtype.kind != "f" and restored.itemsize <= 2:
        raise bad_type("quantized", restored, "floats, or a QTensor that says how to read these integers")
    if restored.shape != signal.shape:
        raise bad_value("quantized.shape", restored.shape, f"that of real, {signal.shape}")
    if signal.size == 0:
        raise bad_value("real.shape", signal.shape, "that of at least one value")
    power, noise = float(np.square(signal).sum()), float(np.square(signal - restored).sum())
    if noise == 0 or power == 0:
        return math.inf if noise == 0 else -math.inf
    return 10 * math.log10(power / noise)


def _real_values(tensor: QTensor) -> Array:
    """What the stored integers stand for, in float32 as `dequantize` gives it."""
    steps = np.subtract(tensor.data, offset_of(tensor), dtype=INT64)
    real: Array = steps.astype(FLOAT32) * tensor.quant.scale_for(tensor.shape)
    return real
