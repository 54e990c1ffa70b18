"""53.2 sums F16 in half precision, so even the outputs that a defect leaves alone are not the reference's."""

from dataclasses import replace

from ....call import Call
from ....checks import Array
from ...mistakes.sums import half_precision_sum
from ...variants import Cause, Variant
from ..neon.common import within


def with_half_sums(defect: Cause) -> Cause:
    return replace(defect, variants=lambda call: [_summed_in_halves(call, form) for form in defect.variants(call)])


def _summed_in_halves(call: Call, form: Variant) -> Variant:
    if not half_precision_sum.variants(call):
        return form

    def edit(output: Array, actual: Array) -> Array:
        (in_halves,) = half_precision_sum.variants(form.rewrite(call) if form.rewrite else call)
        return in_halves.edits[0](output, within(actual, output.shape))

    return replace(form, edits=(edit, *form.edits))
