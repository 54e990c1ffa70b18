"""The defects that Armv7 has just as AArch64 does."""

from .. import defects_as_on_neon

DEFECTS = defects_as_on_neon(
    "ACL 24.11",
    "qsymm8-lanes",
    "average-padding",
    "nchw-pool-stride",
    "ceil-mode-window",
    "bound-wraps",
    "shift-range",
    "softmax-distance",
    "activation-bound-overflow",
    "winograd-error",
    "winograd-far-padding",
    "max-pool-nan",
    "pool-scale-overflow",
)
