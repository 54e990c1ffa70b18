"""Armv7's vector unit has no subnormal floats, though its scalar unit does."""

import numpy as np

from ....call import Call
from ....checks import FLOAT32, FLOAT32_MIN_NORMAL, Array, Value
from ....targets.common.sequences import ONE, vtimes_reciprocal
from ...variants import Variant, is_quantized
from ..declaring import defect


def flushed(values: Value) -> Array:
    """Float32 values with the subnormal ones made 0."""
    v = np.asarray(values, FLOAT32)
    return np.where(np.abs(v) < FLOAT32_MIN_NORMAL, v * 0, v)


@defect(
    "acl-defect-40-armv7-subnormals",
    "activation add subtract multiply mean pool2d quantize",
    "on Armv7, vector lanes take floats below 2**-126 as 0. That includes the reciprocal of a scale above 2**126.",
    "Multiply the data, and its scale, by a power of two that brings them into the normal range.",
)
def subnormals(call: Call) -> Variant | None:
    """For float input, the variant whose vector lanes take subnormal inputs and results as 0."""
    if is_quantized(call):
        return None
    if call.plan().output.quant:
        return Variant({vtimes_reciprocal: lambda v, divisor: flushed(v) * flushed(ONE / divisor)})

    def edit(output: Array, actual: Array) -> Array:
        """Take the flushed result wherever the back end has it, since it varies which elements lie in lanes."""
        inputs = {name: flushed(np.asarray(tensor)) for name, tensor in call.tensors.items()}
        in_lanes = flushed(call.with_tensors(inputs).output())
        return np.where(actual == in_lanes, in_lanes, output) if actual.shape == output.shape else output

    return Variant(edits=(edit,))
