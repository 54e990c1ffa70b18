"""The defects of 24.11 that 53.2 still has."""

from .. import defects_as_on_neon
from .half_sums import with_half_sums

_IN_24_11 = defects_as_on_neon(
    "ACL 24.11 and 53.2",
    "quantize-overflow",
    "qsymm8-lanes",
    "average-padding",
    "nchw-pool-stride",
    "ceil-mode-window",
    "bound-wraps",
    "shift-range",
    "softmax-distance",
    "add-broadcast-scale",
    "mixed-sign-matmul",
    "depthwise-single-row",
    "row-sum-overflow",
    "int8-pair-overflow",
    "activation-bound-overflow",
    "winograd-error",
    "winograd-far-padding",
    "max-pool-nan",
    "pool-scale-overflow",
)
DEFECTS = [with_half_sums(defect) for defect in _IN_24_11]
