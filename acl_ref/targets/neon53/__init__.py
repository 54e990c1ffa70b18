"""Arm Compute Library 53.2 on AArch64 Neon, without SVE. The files here hold what has changed since 24.11.

Its layers round once at the end, except that a depthwise convolution still rounds twice.
"""

from .. import neon
from ..common.verified import HALF_ON_53, NEON, NEON_53
from . import generate_proposals, layers, output_stage, pool2d, quantize

TARGET = neon.TARGET.derive(
    "neon-53",
    "Arm Compute Library 53.2 on AArch64 Neon",
    verified=NEON_53,
    inherits=lambda entry: entry.verified in (NEON, HALF_ON_53),  # those that the library has a Neon kernel for
    replaced={
        "conv2d": layers.entries,
        "deconv2d": layers.entries,
        "fully_connected": layers.entries,
        "generate_proposals": generate_proposals.entries,
        "output_stage": output_stage.entries,
        "pool2d": pool2d.entries,
        "quantize": quantize.entries,
    },
)
