"""A defect of 24.11 that the new assembly kernel has narrowed."""

from ....call import Call
from ...variants import Variant
from ..declaring import another_model_of
from ..neon import pool2d


@another_model_of(pool2d.single_row, "pool2d")
def single_row(call: Call) -> list[Variant]:
    """The variants of 24.11's defect in pooling a one-row input, except for an NHWC max pool, which 53.2 mends."""
    return [] if (call["layout"], call["kind"]) == ("NHWC", "max") else pool2d.single_row.variants(call)
