"""Arm Compute Library 24.11 on 32-bit Neon. The files here hold what differs from AArch64.

Armv7's vector unit converts floats to integers only by truncating, and this build never fuses a product with a sum.
"""

from .. import neon
from ..common.verified import ARMV7, NEON
from . import activation, add, architecture, multiply, pool2d, quantize, resize2d, softmax, subtract

TARGET = neon.TARGET.derive(
    "armv7",
    "Arm Compute Library 24.11 on 32-bit Neon",
    verified=ARMV7,
    inherits=lambda entry: entry.verified == NEON,  # which leaves out F16, and types that have no Neon kernel
    replaced={
        "activation": activation.entries,
        "add": add.entries,
        "concatenate": architecture.concatenate_entries,
        "dequantize": quantize.dequantize_entries,
        "generate_proposals": architecture.proposals_entries,
        "mean": architecture.mean_entries,
        "multiply": multiply.entries,
        "pool2d": pool2d.entries,
        "quantize": quantize.entries,
        "resize2d": resize2d.entries,
        "softmax": softmax.entries,
        "subtract": subtract.entries,
    },
)
