"""Overflow at tiny scales. The kernels saturate, but the host works out a clamp's bounds."""

from ....call import Call
from ...mistakes.integers import as_on_x86, by_way_of_int64
from ...variants import Variant, is_quantized
from ..declaring import another_model_of
from ..neon import tiny_scales


@another_model_of(tiny_scales.tiny_scale_overflow, "activation")
def tiny_scale_overflow(call: Call) -> Variant | None:
    """The overflow of a clamp's bounds, which the host computes, at a tiny scale."""
    if not is_quantized(call):
        return None
    return tiny_scales.wrapping_bounds(by_way_of_int64 if call["x"].dtype.itemsize == 1 else as_on_x86)
