"""The arithmetic that turns a window's maximum or sum into an output, and the choice among ACL's kernels for it.

Every loop takes (pooled, cells): the maximum or the sum of each window, and how many positions an average counts.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .. import scalar
from ..checks import Array
from ..formats import Quant
from ..lanes import Kernel, Loop
from ..neon import FLOAT32, vadd, vcvt_float, vcvtn, vqdmulh, vrshr
from ..steps import step
from ..tables import WORTH_A_TABLE, by_bits
from .quantize import (
    ONE,
    divided,
    quantize_lanes,
    quantize_scalar,
    real_values,
    scale_pair,
    times_reciprocal,
    zero_point,
)


class Pooling(NamedTuple):
    """All that decides which kernel runs."""

    kind: str
    layout: str
    size: tuple[int, int]
    horizontal_stride: int
    source: Any  # the Quants, or None for floats
    out: Any


def choose_neon(narrow: Loop, p: Pooling) -> Kernel:
    if p.layout == "NHWC":
        return _nhwc_assembly(narrow, p) if p.source == p.out else _nhwc_requantizing(narrow, p)
    if p.size in ((2, 2), (3, 3)) and p.horizontal_stride < 3:
        return _nchw_small(narrow, p)
    return _nchw_general(p)


def choose_opencl(p: Pooling) -> Kernel:
    return _opencl(p, divided if p.layout == "NHWC" else times_reciprocal)


def _cells_as_float(cells: Any) -> Any:
    return np.float32(cells) if isinstance(cells, int) else cells.astype(FLOAT32)


@step
def average(total: Array, cells: Any, divide: Loop, rounding: Loop) -> Array:
    """A window's mean in the input's quantization, by way of float32."""
    return rounding(divide(scalar.to_float(total), _cells_as_float(cells)))


# The assembly kernel has constants for windows of up to 9 cells, and copies a single cell, as 2**31 does here.
_SMALL_RECIPROCALS = [0, 2**31, 2**30, 0x55555556, 2**30, 0x66666666, 0x55555556, 0x49249249, 2**30, 0x71C71C72]


def _reciprocal(cells: Any) -> tuple[Any, Any]:
    """1 / cells as multiplier / 2**31 / 2**shift."""
    fraction, exponent = np.frexp(ONE / _cells_as_float(cells))
    constant = np.take(_SMALL_RECIPROCALS, cells, mode="clip")
    multiplier, shift = np.where(cells <= 9, constant, (fraction * 2**31).astype(np.int64)), np.maximum(-exponent, 0)
    return multiplier, shift


@lru_cache(maxsize=256)
def _one_reciprocal(cells: int) -> tuple[int, ...]:
    return tuple(map(int, _reciprocal(cells)))


@step
def average_in_fixed_point(total: Array, cells: Any) -> Array:
    multiplier, shift = _one_reciprocal(cells) if isinstance(cells, int) else _reciprocal(cells)
    return vrshr(vqdmulh(total, multiplier), shift)


@step
def folded_for_pooling(source: Quant, out: Quant) -> tuple[np.float32, int]:
    """Both quantizations as one scale and one offset. Truncating the offset costs up to a step."""
    source_scale, out_scale = scale_pair(source, out)
    scale = out_scale / source_scale
    return scale, zero_point(out) - int(np.float32(zero_point(source)) / scale)


def _requantize_8_lanes(narrow: Loop, v: Array, scale: np.float32, offset: int, p: Pooling) -> Array:
    """Unlike the 16-lane version, this adds the offset before it rounds."""
    return narrow(vcvtn(vadd(times_reciprocal(vcvt_float(v), scale), np.float32(offset))), p.out.data_type.dtype)


def _nhwc_assembly(narrow: Loop, p: Pooling) -> Kernel:
    kind, full = p.out.data_type, p.size[0] * p.size[1]

    def mean(pooled: Array, cells: Any) -> Array:
        return narrow(average_in_fixed_point(pooled, cells), kind.dtype)

    @cache
    def table() -> Array:
        """The mean of every sum that a small window can have, with a row for each count."""
        sums = np.arange(full * kind.min, full * kind.min + full * 256, dtype=np.int16)
        return mean(np.tile(sums, (full, 1)), np.arange(1, full + 1, dtype=np.int32)[:, None])

    def body(pooled: Array, cells: Any) -> Array:
        if full > 9 or pooled.size < WORTH_A_TABLE:
            return mean(pooled, cells)
        return by_bits(table(), pooled + np.asarray((cells - 1) * full * 256 - full * kind.min, np.int16))

    return Kernel("NHWC assembly", body if p.kind == "avg" else lambda pooled, cells: pooled)


def _nhwc_requantizing(narrow: Loop, p: Pooling) -> Kernel:
    (scale, offset), dtype = folded_for_pooling(p.source, p.out), p.out.data_type.dtype

    def step_size(cells: Any) -> Any:
        return scale if p.kind == "max" else scale / (ONE / _cells_as_float(cells))

    def body(pooled: Array, cells: Any) -> Array:
        return quantize_lanes(step_size(cells), offset, dtype, pooled)

    def half(pooled: Array, cells: Any) -> Array:
        return _requantize_8_lanes(narrow, pooled, scale, offset, p)

    def leftover(pooled: Array, cells: Any) -> Array:
        return quantize_scalar(scalar.round_away, step_size(cells), offset, dtype, pooled)

    return Kernel("NHWC general", body, leftover, half=half if p.kind == "max" else None)


def _pool_then(p: Pooling, divide: Loop, rounding: Loop, requantize: Callable[[Array], Array]) -> Loop:
    """Round the average to the input's quantization first, and only then move it to the output's."""

    def loop(pooled: Array, cells: Any) -> Array:
        if p.kind == "avg":
            pooled = average(pooled, cells, divide, rounding)
        if p.source != p.out:
            return requantize(pooled)
        return pooled if p.kind == "max" else scalar.wrap(pooled, p.out.data_type.dtype)

    return loop


def _nchw_small(narrow: Loop, p: Pooling) -> Kernel:
    scale, offset = folded_for_pooling(p.source, p.out)
    outputs_per_vector = (16 - p.size[0]) // p.horizontal_stride + 1

    def requantize(v: Array) -> Array:
        if p.size == (3, 3) and p.horizontal_stride == 2:
            return _requantize_8_lanes(narrow, v, scale, offset, p)
        return quantize_lanes(scale, offset, p.out.data_type.dtype, v)

    body = _pool_then(p, times_reciprocal, scalar.truncate, requantize)
    return Kernel(f"NCHW {p.size[0]}x{p.size[1]}", body, lanes=outputs_per_vector, lane_axis=2)


def _nchw_general(p: Pooling) -> Kernel:
    def requantize(s: Array) -> Array:
        real = real_values(s, zero_point(p.source), p.source.scale)
        return quantize_scalar(scalar.round_away, p.out.scale, zero_point(p.out), p.out.data_type.dtype, real)

    return Kernel("NCHW general", _pool_then(p, times_reciprocal, scalar.round_away, requantize), lanes=1)


def _opencl(p: Pooling, divide: Loop) -> Kernel:
    def requantize(s: Array) -> Array:
        steps = divided(real_values(s, zero_point(p.source), p.source.scale), p.out.scale)
        return scalar.saturate(
            scalar.round_even(scalar.add(steps, np.float32(zero_point(p.out)))), p.out.data_type.dtype
        )

    return Kernel(f"OpenCL {p.layout}", _pool_then(p, divide, scalar.round_even, requantize), lanes=1)


@step
def square_root(s: Array) -> Array:
    result: Array = np.sqrt(s)
    return result


def of_floats(dtype: Any, p: Pooling) -> Kernel:
    def element(pooled: Array, cells: Any) -> Array:
        if p.kind != "max":
            pooled = scalar.divide(pooled, _cells_as_float(cells))
        pooled = square_root(pooled) if p.kind == "l2" else pooled
        return pooled if dtype == FLOAT32 else scalar.to_float(pooled, dtype)

    return Kernel("float pooling", element, lanes=1)
