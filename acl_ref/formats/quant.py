"""A quantization: how stored integers stand for real numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Never

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, Array
from ..errors import BadTypeError, bad_type, bad_value
from ..hooks import hookable
from .data_types import (
    ASYMMETRIC_PER_CHANNEL_TYPES,
    FIXED_POINT_TYPES,
    TYPES_WITH_ZERO_POINTS,
    DataType,
    DataTypeLike,
    quantized_type_named,
)

# For each per-channel type, the type of one of its channels.
_TYPE_OF_A_CHANNEL = {
    DataType.QSYMM8_PER_CHANNEL: DataType.QSYMM8,
    DataType.QASYMM8_PER_CHANNEL: DataType.QASYMM8,
    DataType.QASYMM8_SIGNED_PER_CHANNEL: DataType.QASYMM8_SIGNED,
}
_PER_CHANNEL_TYPE_OF = {channel: whole for whole, channel in _TYPE_OF_A_CHANNEL.items()}
_PER_CHANNEL_HINT = "for a scale for each channel, use QSYMM8_PER_CHANNEL, or give a zero point for each channel too"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Quant:
    """How stored integers stand for real numbers: real = scale * (value - offset).

    Args:
        data_type: A quantized type. "uint8", "int8" and "int16" mean QASYMM8, QASYMM8_SIGNED and QSYMM16.
        scale: The real size of one step, which is rounded to float32. A per-channel type takes one for each channel.
        offset: The zero point: the stored value that stands for real 0. It is 0 for the symmetric types. With a scale
            and a zero point for each channel, QASYMM8 and QASYMM8_SIGNED become QASYMM8_PER_CHANNEL and
            QASYMM8_SIGNED_PER_CHANNEL, which the ONNX Runtime targets take.
        axis: The axis that the channels' scales run along. By default that is the output-channel axis of weights, and
            otherwise the only axis of the right length.

    Raises:
        BadValueError: The type is not a quantized one, the scale is not positive, or the type cannot hold the offset.
        BadTypeError: An argument has the wrong type.
    """

    data_type: DataType
    scale: Any  # a float32, or a read-only vector of them
    offset: Any  # an int, or for the asymmetric per-channel types a read-only int32 vector
    axis: int | None
    _key: bytes = field(init=False)  # all of the above; bytes remember their hash

    def __init__(
        self,
        data_type: DataTypeLike,
        scale: ArrayLike,
        offset: ArrayLike = 0,
        *,
        axis: int | None = None,
        **unknown: Never,
    ) -> None:
        for name in unknown:
            raise BadTypeError(f"Quant has no argument {name}; it takes scale, axis and, for the zero point, offset")
        data_type = quantized_type_named("data_type", data_type)
        if _is_vector(scale) and _is_vector(offset):
            data_type = _PER_CHANNEL_TYPE_OF.get(data_type, data_type)
        scales: Array | np.float32
        if data_type in _TYPE_OF_A_CHANNEL:
            scales = _channel_scales(scale)
            axis = None if axis is None else checks.integer("axis", axis, -64, 63)
        elif _is_vector(scale):
            raise bad_type("scale", scale, f"one number for {data_type}; {_PER_CHANNEL_HINT}")
        elif axis is not None:
            raise bad_value("axis", axis, f"None for {data_type} with one scale, which has no channel axis")
        else:
            scales = checks.real("scale", scale, FLOAT32_MIN_NORMAL)
        bits = 8 * data_type.dtype.itemsize
        if data_type in FIXED_POINT_TYPES and scales not in [2.0**-p for p in range(bits)]:
            raise bad_value("scale", scales, f"2**-p with p from 0 to {bits - 1} for {data_type}")
        if data_type in ASYMMETRIC_PER_CHANNEL_TYPES:
            offset = _channel_offsets(offset, data_type, scales.size)
            key = f"{data_type} {axis} ".encode() + scales.tobytes() + offset.tobytes()
        else:
            low, high = (data_type.min, data_type.max) if data_type in TYPES_WITH_ZERO_POINTS else (0, 0)
            offset = checks.integer("offset", offset, low, high, f" as the zero point of {data_type}")
            key = f"{data_type} {offset} {axis} ".encode() + scales.tobytes()
        vars(self).update(data_type=data_type, scale=scales, offset=offset, axis=axis, _key=key)

    @staticmethod
    def from_range(low: ArrayLike, high: ArrayLike, data_type: DataTypeLike, *, axis: int | None = None) -> Quant:
        """The finest quantization that covers the reals from `low` to `high`, and stores real 0 exactly.

        The range is first widened to hold 0. A symmetric type leaves its lowest integer, such as -128, unused. A range
        that is only 0 gets scale 1.

        Args:
            low: The lowest real value, or one for each channel.
            high: The highest real value, or one for each channel.
            data_type: The quantized type to store the values in.
            axis: For a range for each channel, the axis that the channels run along.

        Returns:
            The quantization.

        Raises:
            BadValueError: An end is not finite, `low` is above `high`, or the range is too wide for QS8 or QS16.
        """
        data_type = quantized_type_named("data_type", data_type)
        scale, offset = scales_and_offsets(*_checked_range(low, high), data_type)
        if data_type in FIXED_POINT_TYPES and (scale > 1).any():
            allowed = f"within ±{data_type.max}; a wider one is too wide for {data_type}, whose scale is at most 1"
            raise bad_value("the range from low to high", (low, high), allowed)
        if scale.ndim:
            data_type = _PER_CHANNEL_TYPE_OF.get(data_type, data_type)
        return Quant(data_type, scale, offset.tolist() if data_type in TYPES_WITH_ZERO_POINTS else 0, axis=axis)

    @property
    def per_channel(self) -> bool:
        """Whether each channel has a scale of its own."""
        return self.data_type in _TYPE_OF_A_CHANNEL

    @property
    def has_channel_offsets(self) -> bool:
        """Whether each channel also has a zero point of its own, so that `offset` is a vector."""
        return self.data_type in ASYMMETRIC_PER_CHANNEL_TYPES

    @property
    def fixed_point_position(self) -> int | None:
        """The fractional bits of QS8 and QS16."""
        return -int(math.log2(self.scale)) if self.data_type in FIXED_POINT_TYPES else None

    def channel_axis(self, shape: tuple[int, ...]) -> int:
        """The axis of `shape` that the per-channel scales run along."""
        fitting = [axis for axis, length in enumerate(shape) if length == self.scale.size]
        if self.axis is not None:
            fitting = [axis for axis in fitting if self.axis in (axis, axis - len(shape))]
        if not fitting:
            where = "one axis" if self.axis is None else f"axis {self.axis}"
            raise bad_value("the number of scales in quant", self.scale.size, f"the length of {where} of shape {shape}")
        if len(fitting) > 1 and self.scale.size > 1:
            raise bad_value("quant.axis", None, f"stated, since axes {fitting} of shape {shape} all fit its scales")
        return fitting[0]

    def scale_for(self, shape: tuple[int, ...]) -> Array | np.float32:
        """The scale, shaped to broadcast against an array of `shape`."""
        scale: Array | np.float32 = self.scale
        return self.along_channels(self.scale, shape) if self.per_channel else scale

    def offset_for(self, shape: tuple[int, ...]) -> Array | int:
        """The zero point, shaped to broadcast against an array of `shape`."""
        offset: Array | int = self.offset
        return self.along_channels(self.offset, shape) if self.has_channel_offsets else offset

    def along_channels(self, values: Array, shape: tuple[int, ...]) -> Array:
        """A vector with a value for each channel, shaped to broadcast against an array of `shape`."""
        return values.reshape(-1, *[1] * (len(shape) - 1 - self.channel_axis(shape)))

    def of_channel(self, channel: int) -> Quant:
        """One channel of a per-channel quantization, as a quantization for a whole tensor."""
        offset = self.offset[channel] if self.has_channel_offsets else 0
        return Quant(_TYPE_OF_A_CHANNEL[self.data_type], self.scale[channel], offset)

    def of_channels(self, channels: Array, axis: int) -> Quant:
        """The listed channels of a per-channel quantization, for a tensor that has them along `axis`."""
        offset = self.offset[channels] if self.has_channel_offsets else 0
        return Quant(self.data_type, self.scale[channels], offset, axis=axis)

    def __reduce__(self) -> tuple[Callable[[], Quant], tuple[()]]:
        # A copy goes through the constructor, so that its scales are read-only and agree with its key.
        return partial(Quant, self.data_type, self.scale, self.offset, axis=self.axis), ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        scale = "[" + ", ".join(map(str, self.scale)) + "]" if self.per_channel else str(self.scale)
        offset = f", offset={np.asarray(self.offset).tolist()}" if self.data_type in TYPES_WITH_ZERO_POINTS else ""
        axis = "" if self.axis is None else f", axis={self.axis}"
        return f"Quant({self.data_type!r}, scale={scale}{offset}{axis})"


def quant_with(quant: Quant, **changes: Any) -> Quant:
    """A copy of a quantization with another `scale`, `offset` or `axis`. It is validated like any new one."""
    return Quant(quant.data_type, **{"scale": quant.scale, "offset": quant.offset, "axis": quant.axis} | changes)


def scales_and_offsets(low: Array, high: Array, data_type: DataType) -> tuple[Array, Array]:
    """The arithmetic of `Quant.from_range`, for arrays of ranges and without checks.

    Returns a float64 scale and an integer zero point for each range. A type without zero points gets zeros.
    """
    low, high = np.minimum(low, 0, dtype=np.float64), np.maximum(high, 0, dtype=np.float64)
    has_zero_points = data_type in TYPES_WITH_ZERO_POINTS
    scale = (
        (high - low) / (data_type.max - data_type.min) if has_zero_points else np.maximum(-low, high) / data_type.max
    )
    scale = np.where(scale == 0, 1, np.maximum(scale, FLOAT32_MIN_NORMAL))
    if data_type in FIXED_POINT_TYPES:  # whose scale is a power of two
        scale = np.maximum(2 ** np.ceil(np.log2(scale)), 1 / (data_type.max + 1))
    offset = np.where(has_zero_points & (low != high), np.rint(data_type.min - low / scale), 0)
    return scale, offset.astype(int)


def _checked_range(low: ArrayLike, high: ArrayLike) -> tuple[Array, Array]:
    """Both ends as float64 arrays of one shape."""
    lowest, highest = (checks.numbers(name, end).astype(np.float64) for name, end in (("low", low), ("high", high)))
    if highest.shape != lowest.shape:
        raise bad_value("high.shape", highest.shape, f"that of low, {lowest.shape}")
    for name, end in (("low", lowest), ("high", highest)):
        if not (np.abs(end) <= FLOAT32_MAX).all():
            raise bad_value(name, end, "finite as a float32")
    if (lowest > highest).any():
        raise bad_value("low", low, f"at most high, {highest}")
    return lowest, highest


def _is_vector(value: object) -> bool:
    """Whether a scale or a zero point was given as a sequence, and not as one number."""
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _channel_offsets(value: ArrayLike, data_type: DataType, channels: int) -> Array:
    """The checked zero points as a read-only vector. One number serves every channel."""
    given = checks.integers("offset", value, data_type.dtype)
    if given.shape not in ((), (channels,)):
        raise bad_value("offset.shape", given.shape, f"({channels},), one zero point for each scale")
    return np.frombuffer(np.broadcast_to(given, channels).astype(np.int32).tobytes(), np.int32)


def _channel_scales(value: ArrayLike) -> Array:
    """The checked scales as a read-only vector."""
    given = np.atleast_1d(checks.numbers("scale", value)).astype(np.float64)
    if given.ndim != 1:
        raise bad_value("scale.shape", given.shape, "(channels,)")
    for channel in np.flatnonzero(~((given >= FLOAT32_MIN_NORMAL) & (given <= FLOAT32_MAX))):
        checks.real(f"scale[{channel}]", given[channel], FLOAT32_MIN_NORMAL)
    return np.frombuffer(given.astype(np.float32).tobytes(), np.float32)


@hookable
def zero_point(quant: Quant) -> int:
    """The stored value that stands for real 0, as the arithmetic uses it.

    It is a vector for a quantization that has one for each channel. Only layers' weights, `quantize` and `dequantize`
    take those.
    """
    offset: int = quant.offset
    return offset
