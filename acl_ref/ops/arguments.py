"""Checks that several operators share."""

from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..checks import Array
from ..errors import bad_type, bad_value
from ..formats import PLAIN_TYPES, DataType, QTensor, Quant
from ..geometry import TO_NHWC
from ..kernels.activation import REAL_BOUNDS

# Overflow and NaN are part of the arithmetic, not accidents to warn about.
quiet = np.errstate(all="ignore")

_F16, _F32 = DataType.F16, DataType.F32


class Tensor(NamedTuple):
    """An input, not yet converted: float64 data is read as F32, block by block."""

    data: Array
    data_type: DataType
    quant: Quant | None


def float_or_quantized(name: str, value: Any) -> Tensor:
    if isinstance(value, QTensor):
        return Tensor(value.data, value.quant.data_type, value.quant)
    array = checks.numbers(name, value)
    if array.dtype.kind == "f":
        return Tensor(array, _F16 if array.itemsize == 2 else _F32, None)
    # Narrow integers are most likely quantized data that lost their Quant. Wide ones are just numbers.
    if array.itemsize < 4:
        raise bad_type(name, array, "floats, or a QTensor that says how to read these integers")
    for extreme in (int(array.min(initial=0)), int(array.max(initial=0))):
        if abs(extreme) > 2**24:
            raise bad_value(f"an element of {name}", extreme, "a float, or an integer of at most 2**24, which fits F32")
    return Tensor(array, DataType.F32, None)


def quantized(name: str, value: Any) -> QTensor:
    if not isinstance(value, QTensor):
        raise bad_type(name, value, "a QTensor")
    return value


def plain(name: str, value: Any) -> Tensor:
    """An array of any plain type. NumPy's default int64 counts as S32, or as U32 if only that holds it."""
    array = checks.numbers(name, value)
    data_type = PLAIN_TYPES.get(array.dtype) or PLAIN_TYPES.get(array.dtype.newbyteorder("="))
    if data_type is None and array.dtype.kind == "f":
        data_type = DataType.F32
    elif data_type is None:
        unsigned = array.dtype.kind == "u" or array.max(initial=0) > checks.INT32_MAX
        data_type = DataType.U32 if unsigned else DataType.S32
        checks.integers(name, array, data_type.dtype)
    return Tensor(array, data_type, None)


def as_nhwc(name: str, array: Array, layout: str, axes: str = "") -> Array:
    if array.ndim != 4:
        raise bad_value(f"{name}.shape", array.shape, f"four-dimensional, {axes or layout}")
    return array if layout == "NHWC" else array.transpose(TO_NHWC[layout])


def checked_layout(layout: Any) -> str:
    return checks.choice("layout", layout, TO_NHWC)


def checked_activation(activation: Any) -> str | None:
    return None if activation is None else checks.choice("activation", activation, REAL_BOUNDS)


def output_quant(quant: Any, source: Tensor) -> Quant | None:
    """The output's quantization: the input's unless one is given, and always of the input's type."""
    if quant is None:
        return source.quant
    if source.quant is None:
        raise bad_type("quant", quant, f"None for {source.data_type} input")
    if not isinstance(quant, Quant) or quant.data_type is not source.data_type:
        raise bad_type("quant", quant, f"a Quant of the input's type, {source.data_type}")
    return quant


def wrapped(result: Array, quant: Quant | None) -> Any:
    return result if quant is None else QTensor(result, quant)
