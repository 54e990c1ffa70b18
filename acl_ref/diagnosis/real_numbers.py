"""A quantized call as a float call: dequantize the inputs, and run the same operator on floats."""

from collections.abc import Mapping

import numpy as np

from ..call import Call
from ..cases.axes import with_stated_axes
from ..checks import FLOAT32, Array
from ..errors import AclRefError
from ..formats import QTensor, Tensor, offset_of

_CONVERSIONS = ("quantize", "dequantize")  # in real numbers, these leave their input as it is
_OF_THE_OUTPUT = ("quant", "activation", "min_bound", "max_bound")
_FLOAT_TARGETS = ("litert", "neon", "opencl")  # LiteRT comes first, since its exp and tanh are the most accurate


def real_values(tensor: Tensor) -> Array:
    """The real numbers that a tensor stands for, in float32."""
    if not isinstance(tensor, QTensor):
        return np.asarray(tensor, FLOAT32)
    return np.asarray((tensor.data.astype(FLOAT32) - offset_of(tensor)) * tensor.quant.scale_for(tensor.shape), FLOAT32)


def real_inputs(call: Call) -> dict[str, Array]:
    """The real values of each of the call's tensors. A layer's bias counts in units of its sums."""
    inputs = {name: real_values(tensor) for name, tensor in with_stated_axes(call).tensors.items()}
    if "bias" in inputs and isinstance(weights := call.get("weights"), QTensor) and isinstance(call["x"], QTensor):
        inputs["bias"] = inputs["bias"] * call["x"].quant.scale * weights.quant.scale
    return inputs


def real_result(call: Call, inputs: Mapping[str, Array]) -> Array:
    """Run the call's operator on these float32 inputs, without the call's bounds and output quantization.

    Raises:
        AclRefError: If no target runs this operator on floats, with these arguments.
    """
    if call.operator in _CONVERSIONS:
        return next(iter(inputs.values()))
    if call.operator == "matmul":  # the operator itself takes no floats
        return np.asarray(np.matmul(inputs["a"], inputs["b"], dtype=float))
    on_floats = call.with_tensors(inputs).replace(**{name: None for name in _OF_THE_OUTPUT if name in call})
    for target in _FLOAT_TARGETS:
        try:
            return on_floats.replace(target=target).output()
        except AclRefError:
            continue
    return on_floats.output()
