"""53.2 sums F16 in half precision, so even the outputs that a defect leaves alone are not the reference's."""

from dataclasses import replace

from ....call import Call
from ....checks import Array
from ...mistakes.sums import half_precision_sum
from ...variants import Cause, Variant
from ..neon.common import within


def with_half_sums(defect: Cause) -> Cause:
    """The same defect, also allowing for the errors of a half-precision sum in an F16 call."""

    def variants(call: Call) -> list[Variant]:
        return [_summed_in_halves(call, variant) for variant in defect.variants(call)]

    return replace(defect, variants=variants)


def _summed_in_halves(call: Call, variant: Variant) -> Variant:
    """`variant` with the errors of a half-precision sum allowed, if the call has such a sum."""
    if not half_precision_sum.variants(call):
        return variant

    def edit(output: Array, actual: Array) -> Array:
        (in_halves,) = half_precision_sum.variants(variant.rewrite(call) if variant.rewrite else call)
        return in_halves.edits[0](output, within(actual, output.shape))

    return replace(variant, edits=(edit, *variant.edits))
