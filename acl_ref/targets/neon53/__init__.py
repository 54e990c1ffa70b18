"""Arm Compute Library 53.2 on AArch64 Neon, without SVE. The files here hold what has changed since 24.11."""

from collections.abc import Iterable

from ..common.builds import as_on_neon
from ..common.verified import NEON_53
from ..target import Row, Target, defects_by_file, rows_by_file

_UNCHANGED = ("add", "depth_convert", "depthwise_conv2d", "dequantize", "matmul", "softmax", "upsample2d")


def _unchanged(operator: str) -> Iterable[Row]:
    return as_on_neon(operator, NEON_53) if operator in _UNCHANGED else ()


TARGET = Target(
    "neon-53", "Arm Compute Library 53.2 on AArch64 Neon", rows_by_file(__name__, _unchanged), defects_by_file(__name__)
)
