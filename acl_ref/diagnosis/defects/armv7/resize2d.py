"""Armv7 has the defect of AArch64."""

from .. import defects_as_on_neon

DEFECTS = defects_as_on_neon("ACL 24.11", "nearest-ignores-quant")
