"""The data types, their groups, and the names that users may give them."""

from __future__ import annotations

from contextlib import suppress
from enum import StrEnum
from typing import Literal, TypeAlias

import numpy as np

from .. import checks
from ..checks import Dtype
from ..errors import AclRefError, bad_type, bad_value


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
