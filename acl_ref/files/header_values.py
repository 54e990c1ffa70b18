"""What a case's C header declares.

Every case of an operator and type has the same names, with the same C types, so that one harness compiles against all.
"""

import math
from collections.abc import Mapping

import numpy as np

from ..call import Call
from ..checks import Array
from ..formats import QTensor, Tensor
from ..plan import AnyPlan

_NOT_OPTIONS = ("quant", "output_padding")  # the output's scale and offset, and the resolved padding, say them
_SINGLE_VALUES = (int, int | None, bool, str, str | None)


def header_values(
    call: Call, plan: AnyPlan, tensors: Mapping[str, Tensor], resolved: Mapping[str, object]
) -> dict[str, str | Array]:
    options = _given_options(call) | dict(resolved)
    if "min_bound" in call:
        as_output = float if plan.output.dtype.kind == "f" else int
        options["min_bound"], options["max_bound"] = map(as_output, plan.result_range)
    values = {name: _in_32_bits(value) for name, value in options.items() if value is not None}
    for name, constant in resolved.items():
        if isinstance(constant, np.ndarray):  # the kernel's own: perhaps one for each channel, and perhaps doubles
            values[name] = np.atleast_1d(constant if constant.dtype.kind == "f" else values[name])
    if "bias" in call:
        channels = (1, *plan.output.shape)[2 if plan.layout == "NCHW" else -1]
        values["has_bias"] = _in_32_bits("bias" in tensors)
        values["bias"] = np.zeros(channels, plan.output.dtype if plan.output.dtype.kind == "f" else plan.accumulator)
    for name, tensor in tensors.items():
        values[name] = np.atleast_1d(np.asarray(tensor))
        if isinstance(tensor, QTensor):
            values[f"{name}_scale"] = np.atleast_1d(tensor.quant.scale)
            values[f"{name}_offset"] = _in_32_bits(tensor.quant.offset)
    return values


def _given_options(call: Call) -> dict[str, object]:
    """A real argument is a float even where it is whole, and NaN where it is left out."""
    options: dict[str, object] = {"operator": call.operator}
    for name, parameter in call.definition.signature.parameters.items():
        if name in call.definition.tensor_lists:
            options[f"{name}_count"] = len(call[name])
        elif parameter.annotation in (float, float | None):
            options[name] = math.nan if call[name] is None else float(call[name])
        elif name not in (*call.definition.tensors, *_NOT_OPTIONS):
            may_be_several = parameter.annotation not in _SINGLE_VALUES and isinstance(call[name], int | float)
            options[name] = [call[name]] if may_be_several else call[name]
    return options | ({"activation": call["activation"] or "none"} if "activation" in call else {})


def _in_32_bits(value: object) -> str | Array:
    if isinstance(value, str):
        return value
    array = np.asarray(value)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
