"""Writing a case: its description, inputs and golden output, in a folder."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..engine.job import Job
from ..formats import ASYMMETRIC_TYPES, DataType, QTensor, Quant, Tensor
from ..operators.common.arguments import plain
from ..oracle.calls import Call
from ..plan import AnyPlan
from .atomic import staged
from .c_header import c_header
from .dumps import write_dump
from .old_case import files_of_old_case
from .read_case import CASE_FILE, FORMAT

CASE_FORMS = ("npy", "c", "hex")


def _quant_fields(quant: Quant) -> dict[str, Any]:
    fields = {"data_type": quant.data_type, "scale": quant.scale.tolist()}
    fields |= {"offset": quant.offset} if quant.data_type in ASYMMETRIC_TYPES else {}
    return fields | ({} if quant.axis is None else {"axis": quant.axis})


def tensor_fields(tensor: Any) -> dict[str, Any]:
    """A tensor's description, without its values."""
    if isinstance(tensor, QTensor):
        return _quant_fields(tensor.quant) | {"shape": tensor.shape}
    data_type = DataType.S64 if tensor.dtype == np.int64 else plain("tensor", tensor).data_type
    return {"data_type": data_type, "shape": tensor.shape}


def json_value(value: Any) -> Any:
    """For the arguments that JSON has no form of."""
    return _quant_fields(value) if isinstance(value, Quant) else value.tolist()


def _typed_tensors(call: Call, plan: AnyPlan) -> dict[str, Tensor]:
    """Every tensor in the type that the operator reads it as, which for int64 and float64 is not its own."""
    typed = {
        name: tensor if isinstance(tensor, QTensor) else tensor.astype(plan.operands[name].dtype, copy=False)
        for name, tensor in call.tensors.items()
    }
    return typed | {"expected": plan.output.holding(plan.run()[0])}


def _resolved(call: Call, plan: AnyPlan) -> dict[str, object]:
    """What a hardware kernel needs, worked out from the arguments."""
    resolved: dict[str, object] = {}
    if window := plan.window:
        resolved = {name: [getattr(axis, name) for axis in window] for name in ("size", "stride", "dilation")}
        resolved["padding"] = [n for axis in window for n in (axis.before, axis.after)]
    if plan.accumulator and isinstance(plan.work, Job):
        resolved |= {name: np.asarray(value).tolist() for name, value in plan.work.kernel.constants.items()}
    if plan.output.dtype.kind != "f" and "min_bound" in call:
        resolved["min_bound"], resolved["max_bound"] = plan.result_range
    return resolved | (call.definition.resolved(plan) if call.definition.resolved else {})


def _header_values(
    call: Call, plan: AnyPlan, tensors: dict[str, Tensor], resolved: dict[str, object]
) -> dict[str, Any]:
    """Every name is there in every case of an operator, so that one harness compiles against them all."""
    left_out = (*call.definition.tensors, "quant", "output_padding")
    options = {name: call[name] for name in call.definition.signature.parameters if name not in left_out}
    values: dict[str, Any] = {"operator": call.operator} | options | resolved
    values |= {"activation": call["activation"] or "none"} if "activation" in values else {}
    if "bias" in call:
        channels = (1, *plan.output.shape)[2 if plan.layout == "NCHW" else -1]
        bias_type = plan.output.dtype if plan.output.dtype.kind == "f" else plan.accumulator
        values |= {"has_bias": "bias" in tensors, "bias": np.zeros(channels, bias_type)}
    values |= {name: np.atleast_1d(values[name]) for name in ("multiplier", "shift") if values.get(name) is not None}
    for name, tensor in tensors.items():
        values[name] = np.atleast_1d(np.asarray(tensor))
        if isinstance(tensor, QTensor):
            values |= {f"{name}_scale": np.atleast_1d(tensor.quant.scale), f"{name}_offset": tensor.quant.offset}
    return {name: value for name, value in values.items() if value is not None}


def _as_json(case: dict[str, Any]) -> str:
    text = json.dumps(case, indent=2, default=json_value)
    return re.sub(r"\[[-+\d.e,\s]*\]", lambda numbers: json.dumps(json.loads(numbers[0])), text) + "\n"


@np.errstate(over="ignore")
def write_case(call: Call, folder: str | Path, form: str = "npy", *, force: bool = False) -> None:
    """Write `call` and its result as "npy" files, "hex" files for $readmemh, or a "c" header beside npy files."""
    form, folder, plan = checks.choice("form", form, CASE_FORMS), Path(folder), call.plan()
    tensors, resolved, suffix = _typed_tensors(call, plan), _resolved(call, plan), "hex" if form == "hex" else "npy"
    described: dict[str, object] = {}
    with staged(folder, force, outdated=files_of_old_case(folder)) as new:
        new.mkdir()
        for name, tensor in tensors.items():
            described[name] = tensor_fields(tensor) | {"file": f"{name}.{suffix}"}
            with (new / f"{name}.{suffix}").open("wb") as file:
                write_dump(file, np.asarray(tensor, order="C"), suffix)
        expected = described.pop("expected")
        for name in call.definition.tensor_lists:
            described[name] = [described.pop(f"{name}_{i}") for i in range(len(call[name]))]
        case = {
            "format": FORMAT,
            "operator": call.operator,
            "arguments": call.arguments | described,
            "expected": expected,
        }
        (new / CASE_FILE).write_text(_as_json(case | ({"derived": resolved} if resolved else {})), "utf-8")
        if form == "c":
            (new / "case.h").write_text(
                c_header(folder.resolve().name, _header_values(call, plan, tensors, resolved)), "utf-8"
            )
