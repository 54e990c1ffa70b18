"""The defects of 24.11 that 53.2 still has."""

from ...common.builds import defects_as_on_neon

DEFECTS = defects_as_on_neon(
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
)
