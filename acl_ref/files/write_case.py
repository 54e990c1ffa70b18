"""Writing a case: its description, inputs, accumulators and golden output, in a folder."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np

from .. import checks
from ..call import Call
from ..checks import Array
from ..engine.job import Job
from ..formats import PLAIN_TYPES, TYPES_WITH_ZERO_POINTS, DataType, QTensor, Quant, Tensor
from ..hardware.accumulators import accumulators
from ..hardware.kernel_parameters import kernel_parameters
from ..plan import AnyPlan
from ..version import __version__
from .atomic import staged
from .c_header import HEADER_FILE, c_header
from .dumps import write_dump
from .header_values import header_values
from .model_case import MODEL_FORMATS, as_model
from .outputs import output_name
from .overwrite import files_of_old_case, write_description
from .read_case import CASE_FILE, FORMAT

CaseFormat: TypeAlias = Literal["npy", "c", "hex", "tflite", "onnx"]
CASE_FORMATS: tuple[CaseFormat, ...] = get_args(CaseFormat)
_EXPECTED, _ACCUMULATORS = "expected", "accumulators"


def write_case(
    call: Call,
    folder: str | Path,
    format: CaseFormat = "npy",
    *,
    force: bool = False,
    origin: Mapping[str, object] | None = None,
) -> None:
    """Store a call, its golden output and its kernel's parameters in a folder, whole or not at all.

    Args:
        call: The call.
        folder: Where to write `case.json` and a file for each tensor.
        format: "npy" files, or "hex" files for $readmemh. "c" adds a C header to the npy files, and "tflite" and "onnx"
            add the call as a model of one layer.
        force: Whether to write into a folder that exists. Files of the same names are replaced, and the unchanged files
            of a case that acl_ref wrote there are removed. All others stay.
        origin: Where the call came from, such as `{"seed": 7}`. It goes under `derived` in `case.json`, and a `seed`
            and `number` go into the header too.

    Raises:
        BadFileError: The folder exists and `force` is false.
        BadValueError, BadTypeError: The operator refuses the call, or the format cannot express it.
    """
    format, folder, plan = checks.choice("format", format, CASE_FORMATS), Path(folder), call.plan()
    tensors, parameters = _tensors(call, plan), kernel_parameters(call)
    origin = {"version": __version__, **(origin or {})}
    suffix = "hex" if format == "hex" else "npy"
    files = {name: f"{name}.{suffix}" for name in tensors}
    derived = origin | parameters
    extra_files: dict[str, bytes] = {}
    if format == "c":
        values = header_values(call, plan, tensors, parameters, origin)
        extra_files[HEADER_FILE] = c_header(folder.resolve().name, values).encode()
    if format in MODEL_FORMATS:
        model = as_model(call, format)
        extra_files |= model.files
        derived["model"] = {"file": next(iter(model.files)), "inputs": list(files.values())[: model.input_count]}
    described = {name: tensor_fields(tensor) | {"file": files[name]} for name, tensor in tensors.items()}

    with staged(folder, force, outdated=files_of_old_case(folder)) as new:
        new.mkdir()
        for name, tensor in tensors.items():
            with (new / files[name]).open("wb") as file:
                write_dump(file, np.asarray(tensor, order="C"), suffix)
        for name, content in extra_files.items():
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_bytes(content)
        write_description(new / CASE_FILE, _description(call, plan, described, derived), json_value)


@np.errstate(over="ignore")
def _tensors(call: Call, plan: AnyPlan) -> dict[str, Tensor]:
    """The tensors to store: the inputs, in the types that the operator reads them as, the outputs and any sums."""
    tensors = {
        name: tensor if isinstance(tensor, QTensor) else tensor.astype(plan.operands[name].dtype, copy=False)
        for name, tensor in call.tensors.items()
    }
    for output, data in zip(plan.outputs, plan.run(), strict=True):
        tensors[output_name(_EXPECTED, output)] = output.holding(data)
    if plan.accumulator is not None and isinstance(plan.work, Job):
        tensors[_ACCUMULATORS] = accumulators(call)
    return tensors


def _description(
    call: Call, plan: AnyPlan, described: Mapping[str, object], derived: dict[str, object]
) -> dict[str, object]:
    """What `case.json` holds. `described` has the JSON object of each tensor, by name."""
    arguments = {name: described.get(name, value) for name, value in call.arguments.items()}
    for name in call.definition.tensor_lists:
        arguments[name] = [described[f"{name}_{i}"] for i in range(len(call[name]))]
    expected = described.get(_EXPECTED) or {out.name: described[output_name(_EXPECTED, out)] for out in plan.outputs}
    if _ACCUMULATORS in described:
        derived = derived | {_ACCUMULATORS: described[_ACCUMULATORS]}
    return {
        "format": FORMAT,
        "operator": call.operator,
        "arguments": arguments,
        _EXPECTED: expected,
        "derived": derived,
    }


def _quant_fields(quant: Quant) -> dict[str, object]:
    """A quantization as a JSON object."""
    fields: dict[str, object] = {"data_type": quant.data_type, "scale": quant.scale.tolist()}
    fields |= {"offset": np.asarray(quant.offset).tolist()} if quant.data_type in TYPES_WITH_ZERO_POINTS else {}
    return fields | ({} if quant.axis is None else {"axis": quant.axis})


def tensor_fields(tensor: Tensor) -> dict[str, object]:
    """A tensor's description, without its values."""
    if isinstance(tensor, QTensor):
        return _quant_fields(tensor.quant) | {"shape": tensor.shape}
    data_type = DataType.S64 if tensor.dtype == np.int64 else PLAIN_TYPES[tensor.dtype.newbyteorder("=")]
    return {"data_type": data_type, "shape": tensor.shape}


def json_value(value: Quant | Array) -> object:
    """A quantization or an array as plain values, which JSON can hold."""
    return _quant_fields(value) if isinstance(value, Quant) else value.tolist()
