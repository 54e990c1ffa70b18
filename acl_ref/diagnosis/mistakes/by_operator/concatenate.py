"""The mistakes that are particular to concatenate."""

import numpy as np

from .... import dispatch
from ....call import Call
from ....checks import Array
from ....targets.opencl import concatenate as opencl
from ...variants import Catalogue, Variant, changing, is_quantized, swap
from .. import rounding, stage

MISTAKES = Catalogue()


@MISTAKES.extend(stage.rescale_missing)
def only_copied(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that copies the stored values without requantizing them."""
    copied = Variant({dispatch.build: lambda entry, p: entry.build(None)}).named("the stored values are copied")
    return [copied] if is_quantized(call) else []


@MISTAKES.extend(rounding.float32_rescale)
def through_real_values(call: Call) -> list[Variant]:
    """For quantized inputs, the variant that requantizes by way of float32 reals, with ACL's OpenCL kernel."""
    return swap(dispatch.build, lambda entry, p: opencl.of_bytes(p)) if is_quantized(call) else []


@MISTAKES.add(
    "inputs-misplaced",
    "Each input's values are right, but the inputs lie in reverse order, or end to end as if the axis were the first.",
    "For each index of the axes before `axis`, copy one run from every input, in the order given.",
)
def inputs_misplaced(call: Call) -> list[Variant]:
    """Two variants: the inputs lie end to end in memory whatever the axis, or they are joined in reverse order."""
    plan = call.plan()
    joined = plan.parameters.joined

    def end_to_end(output: Array, actual: Array) -> Array:
        parts = [output[joined.place_of(number)] for number in range(len(joined.jobs))]
        return np.concatenate(parts, axis=None).reshape(output.shape)

    reverse = changing(tensors=call["tensors"][::-1], quant=plan.output.quant)
    return [Variant(edits=(end_to_end,)).named("end to end"), reverse.named("in reverse order")]
