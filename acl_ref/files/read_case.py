"""Reading a case: a JSON description of one call, written by `write_case` or by hand."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..checks import Array
from ..errors import AclRefError, BadFileError, bad_type, bad_value
from ..formats import DataType, QTensor, Quant, data_type_named
from ..operators import operator_named
from ..oracle.calls import Call, operator_name
from .dumps import file_size, form_of, read_dump, read_npy

FORMAT = 1
CASE_FILE = "case.json"
MAX_JSON_BYTES = 1 << 25
_QUANT_KEYS = ("data_type", "scale", "offset", "axis")


def case_file(path: Path) -> Path:
    return path / CASE_FILE if path.is_dir() else path


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key.strip().lower() for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise BadFileError(f"a key appears twice among {keys[:20]}")
    return {key: value for key, (_, value) in zip(keys, pairs, strict=True)}


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_lower_keys)
    except json.JSONDecodeError as error:
        raise BadFileError(f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise BadFileError(f"not usable JSON: {error}") from None


def _whole(value: Any) -> Any:
    """JSON has one data_type of number, so 3.0 serves where an integer is needed."""
    if isinstance(value, dict):
        return {key: item if key == "values" else _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**32 else value


def _fields(name: str, value: Any, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise bad_type(name, value, "an object with the keys " + ", ".join(required))
    for key in value.keys() - {*required, *optional}:
        raise bad_value(f"a key of {name}", key, "one of " + ", ".join((*required, *optional)))
    for key in required:
        if key not in value:
            raise BadFileError(f'{name} has no "{key}"')
    return value


def quant_from(name: str, value: Any) -> Quant:
    fields = _fields(name, value, _QUANT_KEYS[:2], _QUANT_KEYS[2:])
    try:
        return Quant(**fields)
    except AclRefError as error:
        raise type(error)(f"in {name}, {error}") from None


def _shape(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list) or len(value) > 32:
        raise bad_type(name, value, "a list of at most 32 lengths")
    shape = tuple(checks.integer(name, length, 0) for length in value)
    if math.prod(max(length, 1) for length in shape) > checks.MAX_ELEMENTS:
        raise bad_value(name, value, f"at most {checks.MAX_ELEMENTS:,} elements")
    return shape


def _data(name: str, fields: dict[str, Any], data_type: DataType, folder: Path) -> Array:
    shape = _shape(f"{name}.shape", fields["shape"]) if "shape" in fields else None
    if ("values" in fields) == ("file" in fields):
        raise BadFileError(f'{name} must have either "values" or "file"')
    if "values" in fields:
        data = checks.numbers(f"{name}.values", fields["values"] if data_type.is_float else _whole(fields["values"]))
        data = data.reshape(shape) if shape is not None and data.ndim <= 1 and data.size == math.prod(shape) else data
    elif not isinstance(fields["file"], str) or "\0" in fields["file"]:
        raise bad_type(f"{name}.file", fields["file"], "a path, relative to the case file")
    elif shape is not None:
        data = read_dump(folder / fields["file"].replace("\\", "/"), data_type.dtype, shape)
    elif form_of(Path(fields["file"])) == "npy":
        data = read_npy(folder / fields["file"].replace("\\", "/"))
    else:
        raise BadFileError(f'{name} needs a "shape", since only an .npy file has its own')
    if shape is not None and data.shape != shape:
        raise bad_value(f"the shape of {name}'s data", data.shape, f"{shape}, as stated")
    with np.errstate(over="ignore"):
        return (data if data_type.is_float else checks.integers(name, data, data_type.dtype)).astype(
            data_type.dtype, copy=False
        )


def tensor_from(name: str, value: Any, folder: Path) -> Any:
    if not isinstance(value, dict):
        return value  # a bare list or number, read as the operator reads it from Python
    fields = _fields(name, value, ("data_type",), (*_QUANT_KEYS[1:], "shape", "values", "file"))
    data_type, quant = (
        data_type_named(f"{name}.data_type", fields["data_type"]),
        {k: fields[k] for k in _QUANT_KEYS if k in fields},
    )
    data = _data(name, fields, data_type, folder)
    return QTensor(data, quant_from(name, quant)) if data_type.is_quantized or len(quant) > 1 else data


def call_from(case: Any, folder: Path) -> Call:
    if isinstance(case, dict) and case.get("format", FORMAT) != FORMAT:
        raise bad_value("format", case["format"], f"the number {FORMAT}; a later one needs a later acl_ref")
    _fields("the case", case, ("format", "operator", "arguments"), ("expected", "derived", "note"))
    if not isinstance(arguments := case["arguments"], dict):
        raise bad_type("arguments", arguments, "an object")
    definition = operator_named(operator_name(case["operator"]))
    for name, value in arguments.items():
        if isinstance(value, dict) or name not in definition.tensors or name == "acc":
            value = arguments[name] = _whole(value)
        if name in definition.tensor_lists and isinstance(value, list):
            arguments[name] = [
                tensor_from(f"{name}[{i}]", _whole(item) if isinstance(item, dict) else item, folder)
                for i, item in enumerate(value)
            ]
        elif name in definition.tensors:
            arguments[name] = tensor_from(name, value, folder)
        elif name == "quant" and value is not None:
            arguments[name] = quant_from(name, value)
    if isinstance(arguments.get("bias"), list) and any(
        isinstance(v, QTensor) or k == "acc" for k, v in arguments.items()
    ):
        arguments["bias"] = _whole(arguments["bias"])
    return Call(case["operator"], **arguments)


def read_case(path: str | Path) -> Call:
    """The call that a case file, or a folder with a case.json, describes."""
    file = case_file(Path(path))
    if (size := file_size(file)) > MAX_JSON_BYTES:
        raise BadFileError(f"{file}: {size:,} bytes is more than the {MAX_JSON_BYTES:,} allowed; move tensors to files")
    try:
        return call_from(parse_json(file.read_text("utf-8-sig", "replace")), file.parent)
    except (AclRefError, RecursionError) as error:
        raise BadFileError(f"{file}: {error}") from None
