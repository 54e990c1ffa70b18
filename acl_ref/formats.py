"""Data types, quantizations and quantized tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, Literal, Never, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import checks
from .checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, Array, Dtype
from .errors import AclRefError, BadTypeError, bad_type, bad_value
from .hooks import hookable


class DataType(StrEnum):
    """ACL's data types. Each knows its NumPy `dtype` and, for integers, its `min` and `max`."""

    dtype: Dtype
    min: int
    max: int
    is_float: bool
    is_quantized: bool

    def __new__(cls, name: str, storage: str = "") -> DataType:
        member = str.__new__(cls, name)
        member._value_ = name
        member.dtype = np.dtype(storage)
        member.is_float, member.is_quantized = name[0] == "F", name[0] == "Q"
        if not member.is_float:
            member.min, member.max = int(np.iinfo(member.dtype).min), int(np.iinfo(member.dtype).max)
        return member

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def _missing_(cls, value: object) -> DataType:
        return data_type_named("data_type", value)

    U8 = "U8", "u1"
    S8 = "S8", "i1"
    U16 = "U16", "u2"
    S16 = "S16", "i2"
    U32 = "U32", "u4"
    S32 = "S32", "i4"
    S64 = "S64", "i8"  # only for the bias and the sums of a layer with 16-bit input
    F16 = "F16", "f2"
    F32 = "F32", "f4"
    QASYMM8 = "QASYMM8", "u1"
    QASYMM8_SIGNED = "QASYMM8_SIGNED", "i1"
    QASYMM16 = "QASYMM16", "u2"
    QSYMM8 = "QSYMM8", "i1"
    QSYMM8_PER_CHANNEL = "QSYMM8_PER_CHANNEL", "i1"
    QSYMM16 = "QSYMM16", "i2"
    QS8 = "QS8", "i1"
    QS16 = "QS16", "i2"
    # TFLite's int16 and int32 with a zero point, which ACL lacks.
    QASYMM16_SIGNED = "QASYMM16_SIGNED", "i2"
    QASYMM32_SIGNED = "QASYMM32_SIGNED", "i4"
    # ONNX's types with a scale and a zero point for each channel. ACL and TFLite have neither.
    QASYMM8_PER_CHANNEL = "QASYMM8_PER_CHANNEL", "u1"
    QASYMM8_SIGNED_PER_CHANNEL = "QASYMM8_SIGNED_PER_CHANNEL", "i1"


PlainTypeName: TypeAlias = Literal["U8", "S8", "U16", "S16", "U32", "S32", "F16", "F32"]
QuantizedTypeName: TypeAlias = Literal[
    "QASYMM8",
    "QASYMM8_SIGNED",
    "QASYMM16",
    "QSYMM8",
    "QSYMM8_PER_CHANNEL",
    "QSYMM16",
    "QS8",
    "QS16",
    "QASYMM16_SIGNED",
    "QASYMM32_SIGNED",
    "QASYMM8_PER_CHANNEL",
    "QASYMM8_SIGNED_PER_CHANNEL",
]
NumPyTypeName: TypeAlias = Literal["uint8", "int8", "int16"]  # as TFLite and ONNX name their quantized types
DataTypeLike: TypeAlias = DataType | PlainTypeName | QuantizedTypeName | NumPyTypeName

_BY_NAME = {member.value: member for member in DataType}
PLAIN_TYPES = {member.dtype: member for member in DataType if not member.is_quantized and member != "S64"}
FLOAT_TYPES = (DataType.F32, DataType.F16)
BYTE_TYPES = (DataType.QASYMM8, DataType.QASYMM8_SIGNED)
ASYMMETRIC_TYPES = (*BYTE_TYPES, DataType.QASYMM16)  # those of ACL
SYMMETRIC_TYPES = (DataType.QSYMM8, DataType.QSYMM16, DataType.QSYMM8_PER_CHANNEL)
FIXED_POINT_TYPES = (DataType.QS8, DataType.QS16)
ASYMMETRIC_PER_CHANNEL_TYPES = (DataType.QASYMM8_PER_CHANNEL, DataType.QASYMM8_SIGNED_PER_CHANNEL)
# For each per-channel type, the type of one of its channels.
_TYPE_OF_A_CHANNEL = {
    DataType.QSYMM8_PER_CHANNEL: DataType.QSYMM8,
    DataType.QASYMM8_PER_CHANNEL: DataType.QASYMM8,
    DataType.QASYMM8_SIGNED_PER_CHANNEL: DataType.QASYMM8_SIGNED,
}
_PER_CHANNEL_TYPE_OF = {channel: whole for whole, channel in _TYPE_OF_A_CHANNEL.items()}
_PER_CHANNEL_HINT = "for a scale for each channel, use QSYMM8_PER_CHANNEL, or give a zero point for each channel too"
TYPES_WITH_ZERO_POINTS = (
    *ASYMMETRIC_TYPES,
    DataType.QASYMM16_SIGNED,
    DataType.QASYMM32_SIGNED,
    *ASYMMETRIC_PER_CHANNEL_TYPES,
)


_PLAIN_BY_NUMPY_NAME = {dtype.name: member for dtype, member in PLAIN_TYPES.items()}
_QUANTIZED_BY_NUMPY_NAME = {member.dtype.name: member for member in (*ASYMMETRIC_TYPES, DataType.QSYMM16)}


def data_type_named(name: str, value: object, plain: bool = False) -> DataType:
    """The data type that the argument `name` stands for: by ACL's name, or by NumPy's name or type.

    NumPy's "int8" means QASYMM8_SIGNED, as it does in TFLite and ONNX, or with `plain` the plain integer type S8.
    """
    if isinstance(value, str) and value in _BY_NAME:
        return _BY_NAME[value]
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number)):
        value = np.dtype(value).name
    by_numpy_name = _PLAIN_BY_NUMPY_NAME if plain else _PLAIN_BY_NUMPY_NAME | _QUANTIZED_BY_NUMPY_NAME
    return by_numpy_name.get(str(value).lower()) or checks.choice(name, value, _BY_NAME.values())


def quantized_type_named(name: str, value: object) -> DataType:
    """Like `data_type_named`, for an argument that must be a quantized type."""
    with suppress(AclRefError):
        if (data_type := data_type_named(name, value)).is_quantized:
            return data_type
    names = [*(member for member in DataType if member.is_quantized), *_QUANTIZED_BY_NUMPY_NAME]
    error = bad_value if isinstance(value, str) else bad_type
    raise error(name, value, "one of " + ", ".join(names))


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
            BadValueError: An end is not finite, or `low` is above `high`.
        """
        data_type = quantized_type_named("data_type", data_type)
        lowest, highest = _checked_range(low, high)
        lowest, highest = np.minimum(lowest, 0), np.maximum(highest, 0)
        if data_type in TYPES_WITH_ZERO_POINTS:
            scale = (highest - lowest) / (data_type.max - data_type.min)
        else:
            scale = np.maximum(-lowest, highest) / data_type.max
        scale = np.where(scale == 0, 1, np.maximum(scale, FLOAT32_MIN_NORMAL))
        if data_type in FIXED_POINT_TYPES:
            scale = np.maximum(2 ** np.ceil(np.log2(scale)), 1 / (data_type.max + 1))
        offset = np.where(lowest == highest, 0, np.rint(data_type.min - lowest / scale)).astype(int)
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


@dataclass(frozen=True, init=False, eq=False, repr=False)
class QTensor:
    """Stored integers with their quantization. It is indexed like an array, and `np.asarray(t)` is its data.

    Args:
        data: The stored integers. They are not copied if they already have the quantized type's dtype.
        quant: How they stand for real numbers.

    Raises:
        BadTypeError: `data` holds floats; `acl.quantize` makes a QTensor of those.
        BadValueError: A value does not fit the type, or no axis has as many channels as `quant` has scales.
    """

    data: Array
    quant: Quant

    def __init__(self, data: ArrayLike, quant: Quant) -> None:
        if not isinstance(quant, Quant):
            raise bad_type("quant", quant, "a Quant")
        dtype = quant.data_type.dtype
        if type(data) is not np.ndarray or data.dtype is not dtype or data.size > checks.MAX_ELEMENTS:
            data = checks.integers("data", data, dtype).astype(dtype, copy=False)
        if quant.per_channel and (quant.axis is not None or quant.scale.size not in data.shape):
            quant.channel_axis(data.shape)
        vars(self).update(data=data, quant=quant)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> Dtype:
        return self.data.dtype

    @property
    def ndim(self) -> int:
        return self.data.ndim

    def __len__(self) -> int:
        return len(self.data)

    def __bool__(self) -> bool:
        return True  # so that `if tensor` asks whether there is one, whatever its length

    def __iter__(self) -> Iterator[QTensor]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> QTensor:
        """The elements that NumPy would select, with their quantization. Scales follow their channels."""
        return self._moved("index", index, lambda array: array[index])

    def reshape(self, *shape: int | tuple[int, ...] | list[int]) -> QTensor:
        """The same elements in another shape.

        Args:
            shape: The new lengths, one by one or as a tuple. One of them may be -1, as in NumPy.

        Returns:
            A QTensor that shares this one's data where NumPy's `reshape` would.

        Raises:
            BadValueError: The shape has another size, or would mix channels that have different scales.
        """
        lengths: Any = shape[0] if len(shape) == 1 else shape
        try:
            self.data.reshape(lengths)
        except (ValueError, TypeError):
            raise bad_value("shape", lengths, f"a shape of {self.data.size} elements") from None
        return self._moved("shape", lengths, lambda array: array.reshape(lengths))

    def _moved(self, name: str, argument: object, move: Callable[[Array], Any]) -> QTensor:
        """Select or rearrange the elements with `move`, and find the axis that the channels end up on."""
        data = np.asarray(move(self.data))
        if not self.quant.per_channel:
            return QTensor(data, self.quant)
        channel_axis = self.quant.channel_axis(self.shape)
        channels = np.asarray(move(np.broadcast_to(np.indices(self.shape, sparse=True)[channel_axis], self.shape)))
        axes = [axis for axis in range(data.ndim) if np.diff(channels, axis=axis).any()]
        if len(axes) > 1:
            raise bad_value(name, argument, "one that leaves the channels, which have their own scales, on one axis")
        if not axes:
            return QTensor(data, self.quant.of_channel(int(channels.flat[0]) if data.size else 0))
        kept = np.moveaxis(channels, axes[0], 0).reshape(data.shape[axes[0]], -1)[:, 0]
        return QTensor(data, self.quant.of_channels(kept, axes[0]))

    def prepared(self) -> PreparedTensor:
        """An unchangeable copy. Used as weights, it is laid out for the kernel once instead of on every call."""
        return PreparedTensor(self.data, self.quant)

    def __reduce__(self) -> tuple[type[QTensor], tuple[Array, Quant]]:
        return QTensor, (self.data, self.quant)  # a copy can change, so it is never a prepared one

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, QTensor):
            return NotImplemented
        return self.quant == other.quant and np.array_equal(self.data, other.data)

    def __repr__(self) -> str:
        return f"QTensor({np.array2string(self.data, separator=', ', prefix='QTensor(')}, {self.quant!r})"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class PreparedTensor(QTensor):
    """Its data lie in bytes of its own, which nothing can change, so the engine may keep what it makes of them."""

    def __init__(self, data: ArrayLike, quant: Quant) -> None:
        given = QTensor(data, quant)
        super().__init__(np.frombuffer(given.data.tobytes(), given.dtype).reshape(given.shape), quant)


Tensor: TypeAlias = QTensor | Array  # what operators return
TensorLike: TypeAlias = QTensor | ArrayLike  # and what they take


def offset_of(tensor: Tensor) -> Any:
    """The stored value that stands for real 0: an int, or an array that broadcasts if each channel has its own."""
    return tensor.quant.offset_for(tensor.shape) if isinstance(tensor, QTensor) else 0


def with_data(tensor: Tensor, data: Array) -> Tensor:
    """`data` under the quantization of `tensor`, if that has one."""
    return QTensor(data, tensor.quant) if isinstance(tensor, QTensor) else data
