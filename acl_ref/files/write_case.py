"""Writing a case: its description, inputs, accumulators and golden output, in a folder."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..engine.job import Job
from ..formats import ASYMMETRIC_TYPES, PLAIN_TYPES, DataType, QTensor, Quant, Tensor
from ..hardware.accumulators import accumulators
from ..plan import AnyPlan
from .atomic import staged
from .c_header import HEADER_FILE, c_header
from .dumps import write_dump
from .header_values import header_values
from .outputs import output_name
from .overwrite import files_of_old_case
from .read_case import CASE_FILE, FORMAT

CASE_FORMS = ("npy", "c", "hex", "tflite")
_EXPECTED, _ACCUMULATORS = "expected", "accumulators"


@np.errstate(over="ignore")
def write_case(call: Call, folder: str | Path, form: str = "npy", *, force: bool = False) -> None:
    """Write `call` and its result as "npy" files or "hex" files for $readmemh.

    The forms "c" and "tflite" add to the npy files a C header, or the call as a one-layer model.
    """
    form, folder, plan = checks.choice("form", form, CASE_FORMS), Path(folder), call.plan()
    tensors, resolved, suffix = _tensors(call, plan), _resolved(call, plan), "hex" if form == "hex" else "npy"
    files = {name: f"{name}.{suffix}" for name in tensors}
    extra_files: dict[str, bytes] = {}
    if form == "c":
        values = header_values(call, plan, tensors, resolved)
        extra_files[HEADER_FILE] = c_header(folder.resolve().name, values).encode()
    if form == "tflite":
        from .tflite_case import MODEL_FILE, checked_model

        model = checked_model(call)
        extra_files[MODEL_FILE] = model.content
        resolved["model"] = {"file": MODEL_FILE, "inputs": list(files.values())[: len(model.inputs)]}
    described = {name: tensor_fields(tensor) | {"file": files[name]} for name, tensor in tensors.items()}
    extra_files[CASE_FILE] = _as_json(_description(call, plan, described, resolved)).encode()

    with staged(folder, force, outdated=files_of_old_case(folder)) as new:
        new.mkdir()
        for name, tensor in tensors.items():
            with (new / files[name]).open("wb") as file:
                write_dump(file, np.asarray(tensor, order="C"), suffix)
        for name, content in extra_files.items():
            (new / name).write_bytes(content)


def _tensors(call: Call, plan: AnyPlan) -> dict[str, Tensor]:
    """The inputs, in the types that the operator reads them as; then the outputs and any accumulators."""
    tensors = {
        name: tensor if isinstance(tensor, QTensor) else tensor.astype(plan.operands[name].dtype, copy=False)
        for name, tensor in call.tensors.items()
    }
    for output, data in zip(plan.outputs, plan.run(), strict=True):
        tensors[output_name(_EXPECTED, output)] = output.holding(data)
    if plan.accumulator is not None and isinstance(plan.work, Job):
        tensors[_ACCUMULATORS] = accumulators(call)
    return tensors


def _resolved(call: Call, plan: AnyPlan) -> dict[str, object]:
    """What a hardware kernel needs, worked out from the arguments."""
    resolved: dict[str, object] = {}
    if window := plan.window:
        resolved = {name: [getattr(axis, name) for axis in window] for name in ("size", "stride", "dilation")}
        resolved["padding"] = [n for axis in window for n in (axis.before, axis.after)]
    if plan.accumulator is not None and isinstance(plan.work, Job):
        resolved |= {name: np.asarray(value) for name, value in plan.work.kernel.constants.items()}
    if plan.output.dtype.kind != "f" and "min_bound" in call:
        resolved["min_bound"], resolved["max_bound"] = plan.result_range
    return resolved | (call.definition.resolved(plan) if call.definition.resolved else {})


def _description(
    call: Call, plan: AnyPlan, described: Mapping[str, object], resolved: dict[str, object]
) -> dict[str, object]:
    arguments = {name: described.get(name, value) for name, value in call.arguments.items()}
    for name in call.definition.tensor_lists:
        arguments[name] = [described[f"{name}_{i}"] for i in range(len(call[name]))]
    expected = described.get(_EXPECTED) or {out.name: described[output_name(_EXPECTED, out)] for out in plan.outputs}
    case = {"format": FORMAT, "operator": call.operator, "arguments": arguments, _EXPECTED: expected}
    derived = resolved | ({_ACCUMULATORS: described[_ACCUMULATORS]} if _ACCUMULATORS in described else {})
    return case | ({"derived": derived} if derived else {})


def _quant_fields(quant: Quant) -> dict[str, object]:
    fields: dict[str, object] = {"data_type": quant.data_type, "scale": quant.scale.tolist()}
    fields |= {"offset": quant.offset} if quant.data_type in ASYMMETRIC_TYPES else {}
    return fields | ({} if quant.axis is None else {"axis": quant.axis})


def tensor_fields(tensor: Tensor) -> dict[str, object]:
    """A tensor's description, without its values."""
    if isinstance(tensor, QTensor):
        return _quant_fields(tensor.quant) | {"shape": tensor.shape}
    data_type = DataType.S64 if tensor.dtype == np.int64 else PLAIN_TYPES[tensor.dtype.newbyteorder("=")]
    return {"data_type": data_type, "shape": tensor.shape}


def json_value(value: Quant | Array) -> object:
    """For the arguments that JSON has no form of."""
    return _quant_fields(value) if isinstance(value, Quant) else value.tolist()


def _as_json(case: dict[str, object]) -> str:
    text = json.dumps(case, indent=2, default=json_value)
    return re.sub(r"\[[-+\d.e,\s]*\]", lambda numbers: json.dumps(json.loads(numbers[0])), text) + "\n"
