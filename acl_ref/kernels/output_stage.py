"""The output stages: int32 accumulators down to 8 or 16 bits.

Every loop takes (accumulator, bias, multiplier, shift, out). The middle three may be one per column, and the bias None.
`narrow` is vqmovun for uint8 and vqmovn for signed types.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from .. import scalar, tables
from ..checks import Array, Dtype
from ..formats import DataType
from ..lanes import Kernel, Loop
from ..neon import vadd, vclamp, vmul, vqrdmulh, vrshr_away, vshl, vshr
from ..steps import current_hook, step

Bounds: TypeAlias = tuple[int, int] | None  # None: only the type's own range

_MANY = 1 << 19  # accumulators
_EXPECTED_OUTPUTS = 1 << 21  # of all the calls that prepared weights get


def _left_and_right(shift: Any) -> tuple[Any, Any]:
    """A shift's two directions; None for one that no column uses."""
    if isinstance(shift, int):
        return (-shift if shift < 0 else None), (shift if shift > 0 else None)
    return (np.maximum(-shift, 0), np.maximum(shift, 0)) if shift.flat[shift.argmin()] < 0 else (None, shift)


@step
def rescale(v: Array, multiplier: Any, shift: Any) -> Array:
    """v * multiplier / 2**31 / 2**shift, rounded twice."""
    left, right = _left_and_right(shift)
    v = vqrdmulh(v if left is None else vshl(v, left), multiplier)
    return v if right is None else vrshr_away(v, right, v)


@step
def rescale_in_64_bits(s: Array, multiplier: Any, shift: Any) -> Array:
    """As `rescale`, except that a left shift does not wrap at 32 bits."""
    left, right = _left_and_right(shift)
    s = scalar.multiply_high(s, multiplier, 0 if left is None else left)
    return s if right is None else scalar.rounding_shift(s, right)


def _finish_vector(v: Array, narrow: Loop, dtype: Dtype, bounds: Bounds, out: Array | None) -> Array:
    return narrow(v, dtype, out) if bounds is None else vclamp(narrow(v, dtype), *bounds)


def _finish_scalar(s: Array, dtype: Dtype, bounds: Bounds, out: Array | None) -> Array:
    return scalar.saturate(s, dtype, out) if bounds is None else scalar.clamp(scalar.saturate(s, dtype), *bounds)


def _biased(add: Loop, v: Array, bias: Array | None) -> Array:
    return v if bias is None else add(v, bias)


def integer_scale(narrow: Loop, kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    def body(v: Array, bias: Array | None, multiplier: int, shift: int, out: Array | None) -> Array:
        v = vadd(_biased(vadd, v, bias), offset)
        return _finish_vector(vshr(vmul(v, multiplier, v), shift), narrow, kind.dtype, bounds, out)

    def leftover(s: Array, bias: Array | None, multiplier: int, shift: int, out: Array | None) -> Array:
        s = scalar.add(_biased(scalar.add, s, bias), offset)
        return _finish_scalar(scalar.shift_right(scalar.multiply(s, multiplier), shift), kind.dtype, bounds, out)

    return Kernel("integer-scale stage", body, leftover, loops_agree=True, stores=True)


def fixed_point(narrow: Loop, kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    def body(v: Array, bias: Array | None, multiplier: Any, shift: Any, out: Array | None) -> Array:
        v = rescale(_biased(vadd, v, bias), multiplier, shift)
        return _finish_vector(vadd(v, offset, v) if offset else v, narrow, kind.dtype, bounds, out)

    def leftover(s: Array, bias: Array | None, multiplier: Any, shift: Any, out: Array | None) -> Array:
        s = rescale(_biased(scalar.add, s, bias), multiplier, shift)
        return _finish_scalar(scalar.add(s, offset) if offset else s, kind.dtype, bounds, out)

    return Kernel("fixed-point stage", body, leftover, loops_agree=True, stores=True)


def fixed_point_16(narrow: Loop, kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    def leftover(s: Array, bias: Array | None, multiplier: Any, shift: Any, out: Array | None) -> Array:
        s = rescale_in_64_bits(_biased(scalar.add, s, bias), multiplier, shift)
        return _finish_scalar(s, kind.dtype, bounds, out)

    return fixed_point(narrow, kind, offset, bounds)._replace(leftover=leftover, lanes=8, loops_agree=False)


def float_scale(kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    def work_item(s: Array, bias: Array | None, multiplier: np.float32, shift: int, out: Array | None) -> Array:
        real = scalar.fma(np.float32(offset), scalar.to_float(_biased(scalar.add, s, bias)), multiplier)
        return _finish_scalar(scalar.round_away(real), kind.dtype, bounds, out)

    return Kernel("float stage", work_item, lanes=1, stores=True)


def at_scale(kernel: Kernel, multiplier: Any, shift: Any, offset: int, count: int) -> Kernel:
    """The fixed-point or float stage for `count` accumulators: by a table of its own results, where that is quicker."""
    if count < _MANY or current_hook() is not None:  # a swapped step need not be monotonic
        return kernel
    # With one multiplier, and nothing that wraps, the result only rises or only falls with accumulator + bias.
    monotonic = isinstance(multiplier, np.float32) or (
        isinstance(multiplier, int) and isinstance(shift, int) and shift > 0 and abs(offset) < 2**30
    )
    return _looked_up(kernel, multiplier, shift, count) if monotonic else kernel


def for_layer(kernel: Kernel, multiplier: Any, shift: Any, count: int, derived: dict[object, Any] | None) -> Kernel:
    """`at_scale` for a layer, whose zero point is too small an offset to wrap.

    Prepared weights that meet the same stage twice in a row will likely meet it often, and keep its table in `derived`.
    """
    if derived is not None and isinstance(multiplier, int) and count < _EXPECTED_OUTPUTS:
        stage, (last, kept) = (kernel, multiplier, shift), derived.get("stage", (None, None))
        if stage == last:
            quicker: Kernel = kept or at_scale(kernel, multiplier, shift, 0, _EXPECTED_OUTPUTS)
            derived["stage"] = stage, quicker
            return quicker
        derived["stage"] = stage, None
    return at_scale(kernel, multiplier, shift, 0, count)


@lru_cache(maxsize=8)
def _looked_up(kernel: Kernel, multiplier: Any, shift: int, count: int) -> Kernel:
    table = tables.over_staircase(lambda v: kernel.body(v, None, multiplier, shift, None), count)
    if table is None:
        return kernel

    def body(v: Array, bias: Array | None, multiplier: Any, shift: int, out: Array) -> Array:
        return table(_biased(vadd, v, bias), out)

    return kernel._replace(body=body, leftover=None if kernel.loops_agree else kernel.leftover)


def ignoring_equal_bounds(stage: Any, kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    """Some kernels read min_bound == max_bound as "no bounds"."""
    kernel: Kernel = stage(kind, offset, None if bounds and bounds[0] == bounds[1] else bounds)
    return kernel


def on_opencl(stage: Any, kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    """An OpenCL work item computes what the 8-bit Neon leftover loop does."""
    return ignoring_equal_bounds(stage, kind, offset, bounds).all_scalar()


def ending_a_layer(stage: Any, kind: DataType, offset: int, bounds: Bounds) -> Kernel:
    """Layers run the stage inside their matrix kernels, where a partial vector is treated like a whole one."""
    kernel: Kernel = stage(kind, offset, bounds)
    return kernel._replace(leftover=None)
