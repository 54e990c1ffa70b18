"""What activations and resizes get wrong at the tiny scales that dead layers have."""

from collections.abc import Callable

import numpy as np

from ....call import Call
from ....checks import FLOAT32, Array
from ....formats import Quant
from ....hooks import implementation
from ....parameters.activation import CLAMPS
from ....targets.common.activations import stored_bounds
from ....targets.neon.activation import limited_scales
from ...mistakes.integers import as_on_arm, by_way_of_int64, overflowing_quantize
from ...variants import Variant, is_quantized
from ..declaring import defect

ToInt32 = Callable[[Array], Array]  # of a float that int32 may not hold


def wrapping_bounds(convert: ToInt32) -> Variant:
    """A variant in which a clamp's bounds are converted to int32 by `convert`, and so can wrap."""

    def bounds(clamp: str, quant: Quant) -> tuple[float, float]:
        steps = np.array(CLAMPS[clamp], FLOAT32) / quant.scale
        wrapped = (convert(steps) + np.int32(quant.offset)).clip(quant.data_type.min, quant.data_type.max)
        right = implementation(stored_bounds)(clamp, quant)
        low, high = np.where(np.isfinite(steps) & (np.abs(steps) >= 2.0**30), wrapped, right).tolist()
        return low, high

    return Variant({stored_bounds: bounds})


UNLIMITED_RATIO = Variant({limited_scales: lambda p: (p.source.scale, p.out.scale)})


@defect(
    "acl-defect-38-tiny-scale-overflow",
    "activation resize2d",
    "a result, or a clamp's bound, wraps around if it leaves int32 in steps of a tiny scale.",
    "Keep the output's scale above 2**-15 times the input's, and both above 2**-28.",
)
def tiny_scale_overflow(call: Call) -> Variant | None:
    """For quantized input, the variant whose results wrap if they leave int32, as they do at a tiny output scale."""
    return overflowing_quantize(as_on_arm, by_way_of_int64) & UNLIMITED_RATIO if is_quantized(call) else None
