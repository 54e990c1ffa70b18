"""Quantization, requantization and dequantization."""

from functools import partial
from typing import Any

import numpy as np

from .. import scalar
from ..checks import Array, Dtype
from ..formats import Quant
from ..lanes import Kernel
from ..neon import FLOAT16, FLOAT32, INT32, vadd, vcvt_float, vcvtn, vmovl, vmul, vqadd_narrow, vsub
from ..steps import step
from ..tables import WORTH_A_TABLE, by_bytes, every_value

ONE = np.float32(1)
_MAX_RATIO = np.float32(2**23)


@step
def zero_point(quant: Quant) -> int:
    """The stored value that stands for real 0, as the arithmetic uses it."""
    return quant.offset


@step
def times_reciprocal(v: Array, scale: Any) -> Array:
    """How vector lanes divide."""
    return vmul(v, ONE / scale)


@step
def divided(s: Array, scale: Any) -> Array:
    """How scalar code divides."""
    return scalar.divide(s, scale)


@step
def round_then_offset(steps: Array, offset: int, dtype: Dtype, rounding: Any, add: Any, out: Any) -> Array:
    """The offset is added to the rounded integer, so it cannot move a tie."""
    result: Array = add(rounding(steps), offset, dtype, out)
    return result


def as_float(v: Array) -> Array:
    return v if v.dtype is FLOAT32 else vcvt_float(v)


def quantize_lanes(scale: Any, offset: int, dtype: Dtype, v: Array, out: Array | None = None) -> Array:
    return round_then_offset(times_reciprocal(as_float(v), scale), offset, dtype, vcvtn, vqadd_narrow, out)


def quantize_scalar(rounding: Any, scale: Any, offset: int, dtype: Dtype, s: Array, out: Array | None = None) -> Array:
    return round_then_offset(divided(as_float(s), scale), offset, dtype, rounding, scalar.add_saturate, out)


def with_integer_offset(name: str, scale: np.float32, offset: int, dtype: Dtype) -> Kernel:
    body = partial(quantize_lanes, scale, offset, dtype)
    return Kernel(name, body, partial(quantize_scalar, scalar.round_even, scale, offset, dtype), stores=True)


def from_float(out: Quant, short_rows: bool) -> Kernel:
    return with_integer_offset("quantize", out.scale, zero_point(out), out.data_type.dtype)


def from_float_opencl(out: Quant, short_rows: bool) -> Kernel:
    return from_float(out, short_rows).all_scalar()


def from_half_opencl(out: Quant, short_rows: bool) -> Kernel:
    """Rows of eight or more divide in half precision, if the scale is a normal half."""
    scale, offset = out.scale.astype(FLOAT16), zero_point(out)
    if short_rows or not 2.0**-14 <= scale < np.inf:
        return from_float_opencl(out, short_rows)

    def work_item(s: Array) -> Array:
        steps = scalar.to_float(divided(s, scale))
        return round_then_offset(steps, offset, out.data_type.dtype, scalar.round_even, scalar.add_saturate, None)

    return Kernel("quantize in half precision", work_item, lanes=1)


def to_symmetric(out: Quant, short_rows: bool) -> Kernel:
    def element(s: Array, scale: Any) -> Array:
        return quantize_scalar(scalar.round_away, scale, 0, out.data_type.dtype, s)

    return Kernel("symmetric quantize", element, lanes=1)


def scale_pair(source: Quant, out: Quant) -> tuple[np.float32, np.float32]:
    """(input scale, output scale). Past 2**23 a folded offset would overflow, and all but real 0 saturates anyway."""
    return (source.scale, out.scale) if source.scale / out.scale < _MAX_RATIO else (np.float32(2**16), ONE)


@step
def folded(source: Quant, out: Quant) -> tuple[np.float32, np.float32]:
    """Both quantizations as one: result = value / scale + offset."""
    source_scale, out_scale = scale_pair(source, out)
    shift = np.float32(zero_point(source)) * source_scale / out_scale
    return out_scale / source_scale, np.float32(zero_point(out)) - shift


@step
def folded_to_integer(source: Quant, out: Quant) -> tuple[np.float32, int]:
    """As `folded`, with the input's share of the offset rounded to even."""
    source_scale, out_scale = scale_pair(source, out)
    shift = np.float32(zero_point(source)) * source_scale / out_scale
    return out_scale / source_scale, zero_point(out) - round(shift)


def _requantize_scalar(s: Array, scale: np.float32, offset: np.float32, dtype: Dtype) -> Array:
    return scalar.saturate(scalar.round_even(scalar.add(divided(scalar.to_float(s), scale), offset)), dtype)


@step
def requantize(narrow: Any, source: Quant, out: Quant) -> Kernel:
    return _offset_only(source, out) if source.scale == out.scale else with_float_offset(narrow, source, out)


def with_float_offset(narrow: Any, source: Quant, out: Quant) -> Kernel:
    (scale, offset), dtype = folded(source, out), out.data_type.dtype

    def body(v: Array) -> Array:
        result: Array = narrow(vcvtn(vadd(times_reciprocal(vcvt_float(v), scale), offset)), dtype)
        return result

    def leftover(s: Array) -> Array:
        return _requantize_scalar(s, scale, offset, dtype)

    return Kernel("requantize", body, leftover)


def _offset_only(source: Quant, out: Quant) -> Kernel:
    offset = zero_point(out) - zero_point(source)

    def body(v: Array) -> Array:
        return vqadd_narrow(vmovl(v, INT32), offset, out.data_type.dtype)

    return Kernel("requantize with equal scales", body, body)


def requantize_to_16(source: Quant, out: Quant) -> Kernel:
    return with_integer_offset("requantize to 16 bits", *folded_to_integer(source, out), out.data_type.dtype)


@step
def requantize_opencl(source: Quant, out: Quant) -> Kernel:
    scale, offset = folded(source, out)

    def work_item(s: Array) -> Array:
        return _requantize_scalar(s, scale, offset, out.data_type.dtype)

    return Kernel("requantize", work_item, lanes=1)


def real_values(v: Array, offset: int, scale: Any, out: Array | None = None) -> Array:
    """scale * (v - offset). The difference is exact in float32, so only the product rounds."""
    v = vcvt_float(v, FLOAT32, out)
    return vmul(vsub(v, np.float32(offset), v) if offset else v, scale, v)


def dequantize(dtype: Dtype, lanes: int, source: Quant) -> Kernel:
    offset = zero_point(source)

    def body(v: Array, scale: Any, out: Array | None) -> Array:
        if dtype == FLOAT32:
            return real_values(v, offset, scale, out)
        if v.size >= WORTH_A_TABLE and v.itemsize == 1 and not source.per_channel:  # NumPy makes halves one by one
            return by_bytes(body(every_value(v.dtype), scale, None), v)
        return vcvt_float(real_values(v, offset, scale), dtype, out)

    return Kernel("dequantize", body, body, lanes, stores=True)
