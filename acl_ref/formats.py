"""Data types, quantizations and quantized tensors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import checks
from .checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, Array, Dtype
from .errors import bad_type, bad_value
from .hooks import hookable


class DataType(StrEnum):
    """ACL's data types. Each knows its NumPy `dtype` and, for integers, its `min` and `max`."""

    dtype: Dtype
    min: int
    max: int
    is_float: bool
    is_quantized: bool

    def __new__(cls, name: str, storage: str = "") -> "DataType":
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
    def _missing_(cls, value: object) -> "DataType":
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


PlainTypeName: TypeAlias = Literal["U8", "S8", "U16", "S16", "U32", "S32", "F16", "F32"]
QuantizedTypeName: TypeAlias = Literal[
    "QASYMM8", "QASYMM8_SIGNED", "QASYMM16", "QSYMM8", "QSYMM8_PER_CHANNEL", "QSYMM16", "QS8", "QS16"
]
NumPyTypeName: TypeAlias = Literal["uint8", "int8", "int16"]  # as TFLite and ONNX name their quantized types
DataTypeLike: TypeAlias = DataType | PlainTypeName | QuantizedTypeName | NumPyTypeName

_BY_NAME = {member.value: member for member in DataType}
PLAIN_TYPES = {member.dtype: member for member in DataType if not member.is_quantized and member != "S64"}
FLOAT_TYPES = (DataType.F32, DataType.F16)
BYTE_TYPES = (DataType.QASYMM8, DataType.QASYMM8_SIGNED)
ASYMMETRIC_TYPES = (*BYTE_TYPES, DataType.QASYMM16)
SYMMETRIC_TYPES = (DataType.QSYMM8, DataType.QSYMM16, DataType.QSYMM8_PER_CHANNEL)
FIXED_POINT_TYPES = (DataType.QS8, DataType.QS16)


def data_type_named(name: str, value: object) -> DataType:
    known = _BY_NAME.get(value) if isinstance(value, str) else None
    return known or checks.choice(name, value, _BY_NAME.values())


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Quant:
    """How stored integers stand for real numbers: real = scale * (value - offset).

    The scale is rounded to float32, as in ACL. QSYMM8_PER_CHANNEL takes one scale for each index of `axis`. Without
    `axis`, that is the output-channel axis of weights, and otherwise the only axis of the right length.
    """

    data_type: DataType
    scale: Any  # a float32, or a read-only vector of them
    offset: int
    axis: int | None
    _key: bytes = field(init=False)  # all of the above; bytes remember their hash

    def __init__(self, data_type: str, scale: ArrayLike, offset: int = 0, *, axis: int | None = None) -> None:
        data_type = data_type_named("data_type", data_type)
        if not data_type.is_quantized:
            raise bad_value("data_type", data_type, "one of " + ", ".join(t for t in DataType if t.is_quantized))
        low, high = (data_type.min, data_type.max) if data_type in ASYMMETRIC_TYPES else (0, 0)
        offset = checks.integer("offset", offset, low, high, f" as the zero point of {data_type}")
        scales: Array | np.float32
        if data_type is DataType.QSYMM8_PER_CHANNEL:
            scales = _channel_scales(scale)
            axis = None if axis is None else checks.integer("axis", axis, -64, 63)
        elif axis is not None:
            raise bad_value("axis", axis, f"None for {data_type}; only QSYMM8_PER_CHANNEL has a channel axis")
        else:
            scales = checks.real("scale", scale, FLOAT32_MIN_NORMAL)
        bits = 8 * data_type.dtype.itemsize
        if data_type in FIXED_POINT_TYPES and scales not in [2.0**-p for p in range(bits)]:
            raise bad_value("scale", scales, f"2**-p with p from 0 to {bits - 1} for {data_type}")
        key = f"{data_type} {offset} {axis} ".encode() + scales.tobytes()
        vars(self).update(data_type=data_type, scale=scales, offset=offset, axis=axis, _key=key)

    @property
    def per_channel(self) -> bool:
        return self.data_type is DataType.QSYMM8_PER_CHANNEL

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
        return scale.reshape(-1, *[1] * (len(shape) - 1 - self.channel_axis(shape))) if self.per_channel else scale

    def __reduce__(self) -> tuple[Callable[[], "Quant"], tuple[()]]:
        # A copy goes through the constructor, so that its scales are read-only and agree with its key.
        return partial(Quant, self.data_type, self.scale, self.offset, axis=self.axis), ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        scale = "[" + ", ".join(map(str, self.scale)) + "]" if self.per_channel else str(self.scale)
        offset = f", offset={self.offset}" if self.data_type in ASYMMETRIC_TYPES else ""
        axis = "" if self.axis is None else f", axis={self.axis}"
        return f"Quant({self.data_type!r}, scale={scale}{offset}{axis})"


def _channel_scales(value: ArrayLike) -> Array:
    given = np.atleast_1d(checks.numbers("scale", value)).astype(np.float64)
    if given.ndim != 1:
        raise bad_value("scale.shape", given.shape, "(channels,)")
    for channel in np.flatnonzero(~((given >= FLOAT32_MIN_NORMAL) & (given <= FLOAT32_MAX))):
        checks.real(f"scale[{channel}]", given[channel], FLOAT32_MIN_NORMAL)
    return np.frombuffer(given.astype(np.float32).tobytes(), np.float32)


@hookable
def zero_point(quant: Quant) -> int:
    """The stored value that stands for real 0, as the arithmetic uses it."""
    return quant.offset


@dataclass(frozen=True, init=False, eq=False, repr=False)
class QTensor:
    """Stored integers with their quantization. `np.asarray(t)` is the data."""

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

    def prepared(self) -> "PreparedTensor":
        """An unchangeable copy. Used as weights, it is laid out for the kernel once instead of on every call."""
        return PreparedTensor(self.data, self.quant)

    def __reduce__(self) -> tuple[type["QTensor"], tuple[Array, Quant]]:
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


def offset_of(tensor: Tensor) -> int:
    """The stored value that stands for real 0."""
    return tensor.quant.offset if isinstance(tensor, QTensor) else 0


def with_data(tensor: Tensor, data: Array) -> Tensor:
    """`data` under the quantization of `tensor`, if that has one."""
    return QTensor(data, tensor.quant) if isinstance(tensor, QTensor) else data
