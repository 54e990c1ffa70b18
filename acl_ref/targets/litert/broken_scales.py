"""What the TFLite targets do at the absurd scales of a broken calibration.

Where a runtime's integers overflow, a kernel normally gives the right result, and the runtime's is a listed defect. At
an absurd scale no result is right. The kernel then overflows as the x86-64 builds do, so that such a model still gives
what the runtime gives.
"""

from collections.abc import Callable

import numpy as np

from ... import scalar
from ...checks import INT32_MIN, Array, Dtype
from ...formats import Quant
from ...hooks import hookable
from ..common.sequences import Rounding, round_then_offset

# No trained network has activations that need a scale outside this range. A converter writes one when it has seen a
# stand-in for infinity, such as padding with the lowest float32, or nothing but zeros and rounding noise.
SMALLEST_SOUND_SCALE, LARGEST_SOUND_SCALE = 1e-20, 1e20


def is_broken(quant: Quant) -> bool:
    """Whether the quantization has one scale, and no real data could have given it."""
    return not quant.per_channel and not SMALLEST_SOUND_SCALE <= float(quant.scale) <= LARGEST_SOUND_SCALE


@hookable
def overflows_as_the_runtime(*quants: Quant) -> bool:
    """Whether a kernel for these quantizations leaves out acl_ref's guards against overflow.

    To model the runtime's defects, a diagnosis replaces this function with one that always says yes.
    """
    return any(map(is_broken, quants))


def truncated_to_int32(real: float) -> int:
    """Convert a float as x86-64 does: towards zero, and to the lowest int32 if it does not fit."""
    return int(real) if abs(real) < 2**31 else INT32_MIN


def _round_then_wrap(steps: Array, offset: int, dtype: Dtype, rounding: Rounding) -> Array:
    """Like `round_then_offset`, but a float that does not fit int32 becomes the lowest one, and the sum wraps."""
    whole = np.where(np.abs(steps) < 2.0**31, rounding(steps), np.int32(INT32_MIN))
    return scalar.saturate(scalar.add(whole, offset), dtype)


def float_conversion(*quants: Quant) -> Callable[[Array, int, Dtype, Rounding], Array]:
    """The function that rounds floats to stored values, in a kernel for these quantizations."""
    return _round_then_wrap if any(map(is_broken, quants)) else round_then_offset
