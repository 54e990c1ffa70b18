"""Overflow at tiny scales. Without a table, every clamp also quantizes its bounds to the input's scale."""

from ....call import Call
from ...mistakes.integers import as_on_arm, overflowing_quantize
from ...variants import Variant, is_quantized
from ..declaring import another_model_of
from ..neon import tiny_scales


@another_model_of(tiny_scales.tiny_scale_overflow, "activation resize2d")
def tiny_scale_overflow(call: Call) -> Variant | None:
    """The overflow of a result at a tiny scale, together with that of a clamp's bounds."""
    if not is_quantized(call):
        return None
    return (
        overflowing_quantize(as_on_arm, as_on_arm)
        & tiny_scales.wrapping_bounds(as_on_arm)
        & tiny_scales.UNLIMITED_RATIO
    )
