"""A defect of 24.11 that the new assembly kernel has narrowed."""

from ....call import Call
from ...variants import Variant
from .. import defects_as_on_neon
from ..defect_list import DefectList
from .half_sums import with_half_sums

DEFECTS = DefectList("ACL 53.2")

(_IN_24_11,) = map(with_half_sums, defects_as_on_neon("ACL 24.11 and 53.2", "pool-single-row"))


@DEFECTS.share(_IN_24_11, "pool2d")
def single_row(call: Call) -> list[Variant]:
    return [] if (call["layout"], call["kind"]) == ("NHWC", "max") else _IN_24_11.variants(call)
