"""Arm Compute Library 24.11 on 32-bit Neon. The files here hold what differs from AArch64.

Armv7's vector unit converts floats to integers only by truncating, and this build never fuses a product with a sum.
"""

from collections.abc import Iterable

from ..common.builds import as_on_neon
from ..common.verified import ARMV7
from ..target import Row, Target, defects_by_file, rows_by_file

_AS_ON_AARCH64 = (
    "conv2d",
    "deconv2d",
    "depth_convert",
    "depthwise_conv2d",
    "fully_connected",
    "matmul",
    "output_stage",
    "upsample2d",
)


def _as_on_aarch64(operator: str) -> Iterable[Row]:
    return as_on_neon(operator, ARMV7) if operator in _AS_ON_AARCH64 else ()


TARGET = Target(
    "armv7",
    "Arm Compute Library 24.11 on 32-bit Neon",
    rows_by_file(__name__, _as_on_aarch64),
    defects_by_file(__name__),
)
