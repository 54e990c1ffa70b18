"""Writing a case: its description, inputs and golden output, in a folder."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..formats import ASYMMETRIC_TYPES, QTensor, Quant
from ..multiplier import layer_multiplier
from ..ops.arguments import float_or_quantized, plain
from ..oracle.calls import SIGNATURES, Call
from ..oracle.exact import output_range
from ..oracle.terms import WINDOWED, window_of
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
    return {"data_type": plain("tensor", tensor).data_type, "shape": tensor.shape}


def json_value(value: Any) -> Any:
    """For the arguments that JSON has no form of."""
    return _quant_fields(value) if isinstance(value, Quant) else value.tolist()


def _typed_tensors(call: Call, result: Any) -> dict[str, Any]:
    """Every tensor in the type that the operator reads it as, which for int64 and float64 is not its own."""
    reads_integers = call.operator in ("output_stage", "depth_convert") or isinstance(call.source, QTensor)

    def typed(name: str, tensor: Any) -> Any:
        if isinstance(tensor, QTensor):
            return tensor
        if name == "bias":
            return tensor.astype(np.int32 if reads_integers else result.dtype)
        read = plain if reads_integers or name == "expected" else float_or_quantized
        return tensor.astype(np.int32 if name == "acc" else read(name, tensor).data_type.dtype, copy=False)

    return {name: typed(name, tensor) for name, tensor in (call.tensors | {"expected": result}).items()}


def _derived(call: Call, result: Any) -> dict[str, Any]:
    """What a hardware kernel needs, worked out from the arguments."""
    derived: dict[str, Any] = {}
    if call.operator in WINDOWED:
        rows, columns = window = window_of(call)
        sign = -1 if call.operator == "upsample2d" else 1
        derived = {name: [getattr(axis, name) for axis in window] for name in ("size", "stride", "dilation")}
        derived["padding"] = [sign * n for n in (rows.before, rows.after, columns.before, columns.after)]
    if isinstance(call["weights"], QTensor):
        scaling = layer_multiplier(call["x"].quant.scale, call["weights"].quant.scale, result.quant.scale)
        derived["multiplier"], derived["shift"] = (np.asarray(value).tolist() for value in scaling)
    if result.dtype.kind != "f" and {"min_bound", "activation"} & SIGNATURES[call.operator].parameters.keys():
        derived["min_bound"], derived["max_bound"] = output_range(call, result.dtype)
    return derived


def _header_values(call: Call, tensors: dict[str, Any], derived: dict[str, Any]) -> dict[str, Any]:
    """Every name is there in every case of an operator, so that one harness compiles against them all."""
    parameters = SIGNATURES[call.operator].parameters
    options = {name: call[name] for name in parameters if name not in (*tensors, "quant", "bias", "output_padding")}
    values: dict[str, Any] = {"operator": call.operator} | options | derived
    values |= {"activation": call["activation"] or "none"} if "activation" in values else {}
    if "bias" in parameters:
        output = tensors["expected"]
        channels = (1, *output.shape)[2 if call["layout"] == "NCHW" else -1]
        values |= {
            "has_bias": "bias" in tensors,
            "bias": np.zeros(channels, output.dtype if output.dtype.kind == "f" else "i4"),
        }
    if "multiplier" in values:
        is_real = call["stage"] == "quantize_down_float"
        values["multiplier"] = np.atleast_1d(np.asarray(values["multiplier"], np.float32 if is_real else np.int32))
        values["shift"] = np.atleast_1d(values["shift"])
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
    form, folder, result = checks.choice("form", form, CASE_FORMS), Path(folder), call.run()
    tensors, derived, suffix = _typed_tensors(call, result), _derived(call, result), "hex" if form == "hex" else "npy"
    described = {}
    with staged(folder, force, outdated=files_of_old_case(folder)) as new:
        new.mkdir()
        for name, tensor in tensors.items():
            described[name] = tensor_fields(tensor) | {"file": f"{name}.{suffix}"}
            with (new / f"{name}.{suffix}").open("wb") as file:
                write_dump(file, np.asarray(tensor, order="C"), suffix)
        expected = described.pop("expected")
        case = {
            "format": FORMAT,
            "operator": call.operator,
            "arguments": call.arguments | described,
            "expected": expected,
        }
        (new / CASE_FILE).write_text(_as_json(case | ({"derived": derived} if derived else {})), "utf-8")
        if form == "c":
            (new / "case.h").write_text(
                c_header(folder.resolve().name, _header_values(call, tensors, derived)), "utf-8"
            )
