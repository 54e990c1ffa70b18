"""What a case's C header declares.

One harness should compile against every case of an operator and type. So all those cases declare the same names, and a
name's C type never depends on its value.
"""

import math
from collections.abc import Mapping

import numpy as np

from ..call import Call
from ..checks import INT32_MAX, INT32_MIN, Array
from ..engine.job import Job
from ..formats import QTensor, Tensor
from ..plan import AnyPlan

_NOT_OPTIONS = ("quant", "output_padding")  # the output's scale and offset, and the resolved padding, say them
_SINGLE_VALUES = (int, int | None, bool, str, str | None)

# By operator, the parameters that only some of its kernels have for one type. A header declares them all.
_OCCASIONAL_PARAMETERS = {
    "activation": "multiplier shift table factor float_addend x_min x_max activation_min activation_max"
    " alpha_multiplier alpha_shift gate_multiplier gate_shift"
    " input_multiplier input_left_shift input_right_shift input_radius",
    "add": "a_multiplier b_multiplier addend shift",
    "subtract": "a_multiplier b_multiplier addend shift",
    "multiply": "multiplier addend shift factor",
    "elementwise": "a_multiplier a_shift b_multiplier b_shift left_shift multiplier shift alpha_multiplier alpha_shift",
    "fully_connected": "multiplier shift",
    "mean": " ".join(f"pass_{n}_axis pass_{n}_count pass_{n}_factor pass_{n}_float_addend" for n in range(4)),
    "pool2d": "multiplier shift divisor addend float_addend scale",
    "quantize": "divisor addend float_addend",
    "resize2d": "divisor addend float_addend",
}


def header_values(
    call: Call,
    plan: AnyPlan,
    tensors: Mapping[str, Tensor],
    parameters: Mapping[str, object],
    origin: Mapping[str, object],
) -> dict[str, str | Array]:
    """All that a header declares, by name: the case's origin, the options, the kernel's parameters and the tensors."""
    values: dict[str, str | Array] = {"version": str(origin["version"])}
    values |= {name: np.asarray(origin[name], np.uint64) for name in ("seed", "number") if name in origin}
    values |= {name: _in_32_bits(value) for name, value in _given_options(call).items() if value is not None}
    values |= {name: _kernel_parameter(name, value) for name, value in parameters.items()}
    if "min_bound" in call and plan.output.dtype.kind == "f":
        values["min_bound"], values["max_bound"] = np.array(plan.result_range, np.float32)
    if plan.accumulator is not None and isinstance(plan.work, Job):
        for name, constant in plan.work.kernel.constants.items():  # a layer may have one of each for every channel
            array = np.atleast_1d(constant)
            values[name] = array.ravel() if array.dtype.kind == "f" else array.astype(np.int32).ravel()
    if "bias" in call:
        channels = (1, *plan.output.shape)[2 if plan.layout == "NCHW" else -1]
        values["has_bias"] = _in_32_bits("bias" in tensors)
        values["bias"] = np.zeros(channels, plan.output.dtype if plan.output.dtype.kind == "f" else plan.accumulator)
    for name, tensor in tensors.items():
        values[name] = np.atleast_1d(np.asarray(tensor))
        if isinstance(tensor, QTensor):
            values[f"{name}_scale"] = np.atleast_1d(tensor.quant.scale)
            values[f"{name}_offset"] = _in_32_bits(tensor.quant.offset)
    for name in _occasional_parameters(call):
        values[f"has_{name}"] = _in_32_bits(name in parameters)
        values.setdefault(name, _kernel_parameter(name, _zero_for(name, plan)))
    return values


def _occasional_parameters(call: Call) -> list[str]:
    """The names of the kernel's parameters that some calls of this operator and type have, and others lack."""
    if call.operator == "concatenate":
        return [f"{tensor}_{name}" for tensor in call.tensors for name in ("factor", "float_addend")]
    return _OCCASIONAL_PARAMETERS.get(call.operator, "").split()


def _zero_for(name: str, plan: AnyPlan) -> object:
    """What stands in for a parameter that this call's kernel lacks. It has the type that other kernels give it."""
    if name == "table":
        return np.zeros(1, plan.output.dtype)
    if plan.accumulator is not None and "weights" in plan.operands:
        return np.zeros(1, np.int32)  # a layer may have one for each channel
    return 0.0 if name.endswith(("factor", "float_addend", "divisor")) else 0


def _kernel_parameter(name: str, value: object) -> str | Array:
    """One of `kernel_parameters` with its C type. A real number is a double, which holds a float32 exactly too."""
    if name in ("scale", "output_scale"):  # there may be one for each channel
        return np.atleast_1d(np.asarray(value, np.float32))
    if name == "table" and np.asarray(value).itemsize == 2:  # int16 for some functions, and uint16 for others
        return _in_32_bits(value)
    if isinstance(value, np.ndarray | float) or (isinstance(value, int) and not INT32_MIN <= value <= INT32_MAX):
        return np.asarray(value)
    return _in_32_bits(value)


def _given_options(call: Call) -> dict[str, object]:
    """The arguments that are not tensors. A real one is a float even if it is whole, and NaN if it is left out."""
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
    """Numbers as a float32 or int32 array; text stays as it is."""
    if isinstance(value, str):
        return value
    array = np.asarray(value)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
