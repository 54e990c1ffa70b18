"""The output stages: int32 accumulators down to 8 or 16 bits.

Every loop takes (accumulator, bias, multiplier, shift); the last three may be one per column, and the bias None.
`narrow` is vqmovun for uint8 and vqmovn for signed types.
"""

from typing import Any, TypeAlias

import numpy as np

from .. import scalar
from ..checks import Array
from ..formats import DataType
from ..lanes import Kernel, Loop
from ..neon import vadd, vclamp, vmul, vqrdmulh, vrshr_away, vshl, vshr
from ..steps import step

Bounds: TypeAlias = tuple[int, int] | None  # None: only the type's own range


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


def _finish_vector(v: Array, narrow: Loop, out: DataType, bounds: Bounds) -> Array:
    v = narrow(v, out.dtype)
    return v if bounds is None else vclamp(v, *bounds)


def _finish_scalar(s: Array, out: DataType, bounds: Bounds) -> Array:
    s = scalar.saturate(s, out.dtype)
    return s if bounds is None else scalar.clamp(s, *bounds)


def _biased(add: Loop, v: Array, bias: Array | None) -> Array:
    return v if bias is None else add(v, bias)


def integer_scale(narrow: Loop, out: DataType, offset: int, bounds: Bounds) -> Kernel:
    def body(v: Array, bias: Array | None, multiplier: int, shift: int) -> Array:
        v = vadd(_biased(vadd, v, bias), offset)
        return _finish_vector(vshr(vmul(v, multiplier, v), shift), narrow, out, bounds)

    def leftover(s: Array, bias: Array | None, multiplier: int, shift: int) -> Array:
        s = scalar.add(_biased(scalar.add, s, bias), offset)
        return _finish_scalar(scalar.shift_right(scalar.multiply(s, multiplier), shift), out, bounds)

    return Kernel("integer-scale stage", body, leftover, loops_agree=True)


def fixed_point(narrow: Loop, out: DataType, offset: int, bounds: Bounds) -> Kernel:
    def body(v: Array, bias: Array | None, multiplier: Any, shift: Any) -> Array:
        v = rescale(_biased(vadd, v, bias), multiplier, shift)
        return _finish_vector(vadd(v, offset, v) if offset else v, narrow, out, bounds)

    def leftover(s: Array, bias: Array | None, multiplier: Any, shift: Any) -> Array:
        s = rescale(_biased(scalar.add, s, bias), multiplier, shift)
        return _finish_scalar(scalar.add(s, offset) if offset else s, out, bounds)

    return Kernel("fixed-point stage", body, leftover, loops_agree=True)


def fixed_point_16(narrow: Loop, out: DataType, offset: int, bounds: Bounds) -> Kernel:
    def leftover(s: Array, bias: Array | None, multiplier: Any, shift: Any) -> Array:
        return _finish_scalar(rescale_in_64_bits(_biased(scalar.add, s, bias), multiplier, shift), out, bounds)

    return fixed_point(narrow, out, offset, bounds)._replace(leftover=leftover, lanes=8, loops_agree=False)


def float_scale(out: DataType, offset: int, bounds: Bounds) -> Kernel:
    def work_item(s: Array, bias: Array | None, multiplier: np.float32, shift: int) -> Array:
        real = scalar.fma(np.float32(offset), scalar.to_float(_biased(scalar.add, s, bias)), multiplier)
        return _finish_scalar(scalar.round_away(real), out, bounds)

    return Kernel("float stage", work_item, lanes=1)


def ignoring_equal_bounds(stage: Any, out: DataType, offset: int, bounds: Bounds) -> Kernel:
    """Some kernels read min_bound == max_bound as "no bounds"."""
    kernel: Kernel = stage(out, offset, None if bounds and bounds[0] == bounds[1] else bounds)
    return kernel


def on_opencl(stage: Any, out: DataType, offset: int, bounds: Bounds) -> Kernel:
    """An OpenCL work item computes what the 8-bit Neon leftover loop does."""
    return ignoring_equal_bounds(stage, out, offset, bounds).all_scalar()


def ending_a_layer(stage: Any, out: DataType, offset: int, bounds: Bounds) -> Kernel:
    """Layers run the stage inside their matrix kernels, where a partial vector is treated like a whole one."""
    kernel: Kernel = stage(out, offset, bounds)
    return kernel._replace(leftover=None)
