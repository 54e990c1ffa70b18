"""Data types, quantizations and quantized tensors."""

import math
from enum import StrEnum
from typing import Any, NoReturn

import numpy as np

from . import checks
from .checks import FLOAT32_MAX, FLOAT32_MIN_NORMAL, Array, Dtype
from .errors import bad_type, bad_value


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


_BY_NAME = {member.value: member for member in DataType}
PLAIN_TYPES = {member.dtype: member for member in DataType if not member.is_quantized}
FLOAT_TYPES = (DataType.F32, DataType.F16)
BYTE_TYPES = (DataType.QASYMM8, DataType.QASYMM8_SIGNED)
ASYMMETRIC_TYPES = (*BYTE_TYPES, DataType.QASYMM16)
SYMMETRIC_TYPES = (DataType.QSYMM8, DataType.QSYMM16, DataType.QSYMM8_PER_CHANNEL)
FIXED_POINT_TYPES = (DataType.QS8, DataType.QS16)


def data_type_named(name: str, value: Any) -> DataType:
    known = _BY_NAME.get(value) if isinstance(value, str) else None
    return known or checks.choice(name, value, _BY_NAME.values())


class _Frozen:
    """Fields are set once, through `__dict__`."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} is frozen: make a new one instead of setting {name}")


class Quant(_Frozen):
    """How stored integers stand for real numbers: real = scale * (value - offset).

    The scale is rounded to float32, as in ACL. QSYMM8_PER_CHANNEL takes one scale for each index of `axis`. Without
    `axis`, that is the output-channel axis of weights, and otherwise the only axis of the right length.
    """

    data_type: DataType
    scale: Any  # a float32, or a read-only vector of them
    offset: int
    axis: int | None
    per_channel: bool
    _key: bytes

    def __init__(self, data_type: str, scale: Any, offset: int = 0, *, axis: int | None = None) -> None:
        kind = data_type_named("data_type", data_type)
        if not kind.is_quantized:
            raise bad_value("data_type", kind, "one of " + ", ".join(t for t in DataType if t.is_quantized))
        low, high = (kind.min, kind.max) if kind in ASYMMETRIC_TYPES else (0, 0)
        offset = checks.integer("offset", offset, low, high, f" as the zero point of {kind}")
        if kind is DataType.QSYMM8_PER_CHANNEL:
            scale = _channel_scales(scale)
            axis = None if axis is None else checks.integer("axis", axis, -64, 63)
        elif axis is not None:
            raise bad_value("axis", axis, f"None for {kind}; only QSYMM8_PER_CHANNEL has a channel axis")
        else:
            scale = checks.real("scale", scale, FLOAT32_MIN_NORMAL)
        if kind in FIXED_POINT_TYPES and scale not in [2.0**-p for p in range(8 * kind.dtype.itemsize)]:
            raise bad_value("scale", scale, f"2**-p with p from 0 to {8 * kind.dtype.itemsize - 1} for {kind}")
        self.__dict__.update(data_type=kind, scale=scale, offset=offset, axis=axis, per_channel=scale.ndim > 0)
        self.__dict__["_key"] = f"{kind} {offset} {axis} ".encode() + scale.tobytes()  # bytes remember their hash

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

    def scale_for(self, shape: tuple[int, ...]) -> Any:
        """The scale, shaped to broadcast against an array of `shape`."""
        if not self.per_channel:
            return self.scale
        return self.scale.reshape(-1, *[1] * (len(shape) - 1 - self.channel_axis(shape)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        scale = "[" + ", ".join(map(str, self.scale)) + "]" if self.per_channel else str(self.scale)
        offset = f", offset={self.offset}" if self.data_type in ASYMMETRIC_TYPES else ""
        axis = "" if self.axis is None else f", axis={self.axis}"
        return f"Quant({self.data_type!r}, scale={scale}{offset}{axis})"


def _channel_scales(value: Any) -> Array:
    given = np.atleast_1d(checks.numbers("scale", value)).astype(np.float64)
    if given.ndim != 1:
        raise bad_value("scale.shape", given.shape, "(channels,)")
    for channel in np.flatnonzero(~((given >= FLOAT32_MIN_NORMAL) & (given <= FLOAT32_MAX))):
        checks.real(f"scale[{channel}]", given[channel], FLOAT32_MIN_NORMAL)
    return np.frombuffer(given.astype(np.float32).tobytes(), np.float32)


class QTensor(_Frozen):
    """Stored integers with their quantization. `np.asarray(t)` is the data."""

    data: Array
    quant: Quant
    # What operators have derived from the data. Only a prepared tensor, whose data cannot change, keeps any.
    derived: dict[object, Any] | None = None

    def __init__(self, data: Any, quant: Quant) -> None:
        if not isinstance(quant, Quant):
            raise bad_type("quant", quant, "a Quant")
        dtype = quant.data_type.dtype
        if type(data) is not np.ndarray or data.dtype is not dtype or data.size > checks.MAX_ELEMENTS:
            data = checks.integers("data", data, dtype).astype(dtype, copy=False)
        if quant.per_channel and (quant.axis is not None or quant.scale.size not in data.shape):
            quant.channel_axis(data.shape)
        fields = self.__dict__
        fields["data"], fields["quant"] = data, quant

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> Dtype:
        return self.data.dtype

    def prepared(self) -> "QTensor":
        """An unchangeable copy. Used as weights, it is laid out for the kernel once instead of on every call."""
        copy = QTensor(np.frombuffer(self.data.tobytes(), self.dtype).reshape(self.shape), self.quant)
        copy.__dict__["derived"] = {}
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        return QTensor, (self.data, self.quant)  # a copy can change, so it is no longer prepared

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, QTensor):
            return NotImplemented
        return self.quant == other.quant and np.array_equal(self.data, other.data)

    def __repr__(self) -> str:
        return f"QTensor({np.array2string(self.data, separator=', ', prefix='QTensor(')}, {self.quant!r})"
