"""Checks that several operators share."""

from typing import get_args

import numpy as np

from ... import checks
from ...checks import INT32, INT32_MAX, INT32_MIN, Array
from ...choices import Layout
from ...errors import bad_type, bad_value
from ...formats import PLAIN_TYPES, DataType, QTensor, Quant
from ...geometry import Shape, as_nhwc
from ...multiplier import MAX_SHIFT, PerChannel
from ...plan import Operand


def float_or_quantized(name: str, value: object) -> Operand:
    """The argument `name` as an operand: a QTensor with its quantization, or an array that is read as floats."""
    if isinstance(value, QTensor):
        return Operand(value.data, value.quant.data_type, value.quant)
    array = checks.numbers(name, value)
    if array.dtype.kind == "f":
        return Operand(array, DataType.F16 if array.itemsize == 2 else DataType.F32)
    # Narrow integers are most likely quantized data that lost their Quant. Wide ones are just numbers.
    if array.itemsize < 4:
        raise bad_type(name, array, "floats, or a QTensor that says how to read these integers")
    for extreme in (int(array.min(initial=0)), int(array.max(initial=0))):
        if abs(extreme) > 2**24:
            raise bad_value(f"an element of {name}", extreme, "a float, or an integer of at most 2**24, which fits F32")
    return Operand(array, DataType.F32)


def quantized(name: str, value: object) -> Operand:
    """The argument `name` as an operand. It must be a QTensor."""
    if not isinstance(value, QTensor):
        raise bad_type(name, value, "a QTensor")
    return Operand(value.data, value.quant.data_type, value.quant)


def plain(name: str, value: object) -> Operand:
    """An array of any plain type. NumPy's default int64 counts as S32, or as U32 if only that holds it."""
    array = checks.numbers(name, value)
    data_type = PLAIN_TYPES.get(array.dtype) or PLAIN_TYPES.get(array.dtype.newbyteorder("="))
    if data_type is None and array.dtype.kind == "f":
        data_type = DataType.F32
    elif data_type is None:
        unsigned = array.dtype.kind == "u" or array.max(initial=0) > INT32_MAX
        data_type = DataType.U32 if unsigned else DataType.S32
        checks.integers(name, array, data_type.dtype)
    return Operand(array, data_type)


def four_dimensional(name: str, array: Array, layout: str, axes: str = "") -> Array:
    """A view of an image argument that is indexed as NHWC. `axes` names its axes in the error."""
    if array.ndim != 4:
        raise bad_value(f"{name}.shape", array.shape, f"four-dimensional, {axes or layout}")
    return as_nhwc(array, layout)


def checked_layout(layout: object) -> Layout:
    """The `layout` argument, in capitals."""
    layouts: tuple[Layout, ...] = get_args(Layout)
    return checks.choice("layout", layout, layouts)


def output_quant(quant: object, source: Operand) -> Quant | None:
    """The output's quantization: the input's unless one is given, and always of the input's type."""
    if quant is None:
        return source.quant
    if source.quant is None:
        raise bad_type("quant", quant, f"None for {source.data_type} input")
    if not isinstance(quant, Quant) or quant.data_type is not source.data_type:
        raise bad_type("quant", quant, f"a Quant of the input's type, {source.data_type}")
    return quant


def broadcast_shape(first: Shape, second: Shape, name: str, other: str) -> Shape:
    """The shape that two shapes broadcast to. `name` and `other` name the second and the first in the error."""
    if first == second or not second:
        return first
    try:
        return np.broadcast_shapes(first, second)
    except ValueError:
        raise bad_value(name, second, f"one that broadcasts with {other}, {first}") from None


def per_channel(name: str, values: Array, channels: int) -> Array:
    """`values`, which must be a vector with one value for each output channel."""
    if values.shape != (channels,):
        raise bad_value(f"{name}.shape", values.shape, f"({channels},), one value for each output channel")
    return values


def _one_or_per_channel(name: str, value: object, channels: int, low: int, high: int) -> PerChannel:
    """An integer from `low` to `high`, or a read-only vector with one such for each channel."""
    if not (isinstance(value, list | tuple) or getattr(value, "shape", None)):
        return checks.integer(name, value, low, high)
    values = per_channel(name, checks.integers(name, value, INT32), channels)
    for extreme in (values.min(initial=0), values.max(initial=0)):
        checks.integer(f"an element of {name}", extreme, low, high)
    return np.frombuffer(values.astype(INT32).tobytes(), INT32)  # unchangeable, so a kernel made of it can be kept


def multiplier_and_shift(multiplier: object, shift: object, channels: int) -> tuple[PerChannel, PerChannel]:
    """The fixed-point stage's multiplier and shift, checked. Each is one number, or one for each channel."""
    return (
        _one_or_per_channel("multiplier", multiplier, channels, INT32_MIN, INT32_MAX),
        _one_or_per_channel("shift", shift, channels, -MAX_SHIFT, MAX_SHIFT),
    )
