"""53.2 still has the defect of 24.11."""

from .. import defects_as_on_neon

DEFECTS = defects_as_on_neon("ACL 24.11 and 53.2", "nearest-ignores-quant")
