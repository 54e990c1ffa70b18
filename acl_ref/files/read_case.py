"""Reading a case: a JSON description of one call, written by `write_case` or by hand."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..call import Call, operator_name
from ..checks import Array
from ..errors import AclRefError, BadFileError, BadTypeError, bad_type, bad_value
from ..formats import DataType, QTensor, Quant, data_type_named
from ..operators import operator_named
from ..operators.common.definition import Operator
from .dumps import file_size, format_of, read_dump, read_npy, text_of
from .names import file_error

FORMAT = 1
CASE_FILE = "case.json"
MAX_JSON_BYTES = 1 << 25
_QUANT_KEYS = ("data_type", "scale", "offset", "axis")


def case_file(path: Path) -> Path:
    """The JSON file of a case that is given as that file or as its folder."""
    return path / CASE_FILE if path.is_dir() else path


def _lower_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A JSON object with its keys in lower case. Two keys that then are equal are an error."""
    keys = [key.strip().lower() for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise BadFileError(f"a key appears twice among {keys[:20]}")
    return {key: value for key, (_, value) in zip(keys, pairs, strict=True)}


def parse_json(text: str) -> object:
    """Parse JSON, with its keys in lower case. Raises a BadFileError that says where the text is wrong."""
    try:
        return json.loads(text, object_pairs_hook=_lower_keys)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}, before {text[error.pos : error.pos + 12]!r}"
        raise BadFileError(f"not valid JSON at {place}: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise BadFileError(f"not usable JSON: {error}") from None


def _whole(value: object) -> object:
    """A JSON value with each whole float as an int, since JSON has one kind of number and 3.0 must serve for 3.

    A tensor's "values" are left as they are.
    """
    if isinstance(value, dict):
        return {key: item if key == "values" else _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**32 else value


def _fields(name: str, value: object, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    """Check that `value` is a JSON object with all the `required` keys, and no others but `optional` ones."""
    if not isinstance(value, dict):
        raise bad_type(name, value, "an object with the keys " + ", ".join(required))
    for key in value.keys() - {*required, *optional}:
        hint = '; write the zero point as "offset"' if key == "zero_point" and "offset" in optional else ""
        raise bad_value(f"a key of {name}", key, "one of " + ", ".join((*required, *optional)) + hint)
    for key in required:
        if key not in value:
            raise BadFileError(f'{name} has no "{key}"')
    return value


def quant_from(name: str, value: object) -> Quant:
    """The quantization that a JSON object describes. Errors call it `name`."""
    fields = _fields(name, value, _QUANT_KEYS[:2], _QUANT_KEYS[2:])
    try:
        return Quant(**fields)
    except AclRefError as error:
        raise type(error)(f"in {name}, {error}") from None


def _shape(name: str, value: object) -> tuple[int, ...]:
    """Check that a JSON value is a shape of a modest size, and return it as a tuple."""
    if not isinstance(value, list) or len(value) > 32:
        raise bad_type(name, value, "a list of at most 32 lengths")
    shape = tuple(checks.integer(name, length, 0) for length in value)
    if math.prod(max(length, 1) for length in shape) > checks.MAX_ELEMENTS:
        raise bad_value(name, value, f"at most {checks.MAX_ELEMENTS:,} elements")
    return shape


def _data(name: str, fields: dict[str, Any], data_type: DataType, folder: Path) -> Array:
    """The values of a tensor's JSON object, which lists them or names a file."""
    shape = _shape(f"{name}.shape", fields["shape"]) if "shape" in fields else None
    if ("values" in fields) == ("file" in fields):
        raise BadFileError(f'{name} must have either "values" or "file"')
    if "values" in fields:
        data = checks.numbers(f"{name}.values", fields["values"] if data_type.is_float else _whole(fields["values"]))
        data = data.reshape(shape) if shape is not None and data.ndim <= 1 and data.size == math.prod(shape) else data
    elif not isinstance(fields["file"], str) or "\0" in fields["file"]:
        raise bad_type(f"{name}.file", fields["file"], "a path, relative to the case file")
    elif shape is not None:
        data = read_dump(_tensor_file(fields["file"], folder), data_type.dtype, shape)
    elif format_of(Path(fields["file"])) == "npy":
        data = read_npy(_tensor_file(fields["file"], folder))
    else:
        raise BadFileError(f'{name} needs a "shape", since only an .npy file has its own')
    if shape is not None and data.shape != shape:
        raise bad_value(f"the shape of {name}'s data", data.shape, f"{shape}, as stated")
    if not data_type.is_float:
        data = checks.integers(name, data, data_type.dtype)
    with np.errstate(over="ignore"):
        return data.astype(data_type.dtype, copy=False)


def _tensor_file(name: str, folder: Path) -> Path:
    """The path of a file that a case in `folder` names."""
    return folder / name.replace("\\", "/")  # a case may have been written on Windows


def tensor_from(name: str, value: object, folder: Path) -> object:
    """The tensor that a JSON value describes. Its file, if it has one, is relative to `folder`."""
    if not isinstance(value, dict):
        return value  # a bare list or number, read as the operator reads it from Python
    fields = _fields(name, _whole(value), ("data_type",), (*_QUANT_KEYS[1:], "shape", "values", "file"))
    # Without a scale, a NumPy name such as "int8" means the plain type.
    data_type = data_type_named(f"{name}.data_type", fields["data_type"], plain="scale" not in fields)
    quant = {key: fields[key] for key in _QUANT_KEYS if key in fields}
    data = _data(name, fields, data_type, folder)
    return QTensor(data, quant_from(name, quant)) if data_type.is_quantized or len(quant) > 1 else data


def call_from(case: object, folder: Path) -> Call:
    """The call that a case's parsed JSON describes. Its files are relative to `folder`."""
    if isinstance(case, dict) and case.get("format", FORMAT) != FORMAT:
        raise bad_value(
            "format", case["format"], f"the number {FORMAT}, without quotes; a later one needs a later acl_ref"
        )
    case = _fields("the case", case, ("format", "operator", "arguments"), ("expected", "derived", "note"))
    if not isinstance(arguments := case["arguments"], dict):
        raise bad_type("arguments", arguments, "an object")
    definition = operator_named(operator_name(case["operator"]))
    given = {name: _argument(definition, name, value, folder) for name, value in arguments.items()}
    call = Call(case["operator"], **given)
    # A bare list has no stated type. [3.0] stays a float where the operator takes floats, and is an integer elsewhere.
    bare = {name: _whole(given[name]) for name in definition.tensors if isinstance(given.get(name), list | float)}
    return call.replace(**bare) if bare and _has_a_wrong_type(call) else call


def _has_a_wrong_type(call: Call) -> bool:
    """Whether the operator refuses the call for the type of an argument."""
    try:
        call.plan()
    except AclRefError as error:
        return isinstance(error, BadTypeError)
    return False


def _argument(definition: Operator, name: str, value: object, folder: Path) -> object:
    """The operator's argument `name`, from its JSON value."""
    if name in definition.tensor_lists and isinstance(value, list):
        return [tensor_from(f"{name}[{i}]", item, folder) for i, item in enumerate(value)]
    if name in definition.tensors:
        return tensor_from(name, value, folder)
    return quant_from(name, _whole(value)) if name == "quant" and value is not None else _whole(value)


def read_json(file: Path) -> object:
    """Read and parse a JSON file. Raises a BadFileError that names it."""
    if (size := file_size(file)) > MAX_JSON_BYTES:
        raise file_error(file, f"{size:,} bytes is more than the {MAX_JSON_BYTES:,} allowed; move tensors to files")
    try:
        return parse_json(text_of(file))
    except BadFileError as error:
        raise file_error(file, error) from None


def files_of_case(path: Path) -> list[Path]:
    """The files that a case is read from: its JSON file, and those that its arguments name."""
    file = case_file(path)
    case = read_json(file)
    files, unvisited = [file], [case.get("arguments") if isinstance(case, dict) else None]
    while unvisited:
        value = unvisited.pop()
        if isinstance(value, dict):
            if isinstance(value.get("file"), str):
                files.append(_tensor_file(value["file"], file.parent))
            unvisited += [item for key, item in value.items() if key != "values"]
        elif isinstance(value, list):
            unvisited += value
    return files


def shape_in_model(path: Path) -> list[object] | None:
    """For a layer that `acl-ref model --export` wrote, the shape that its model gives the output; else None."""
    match read_json(case_file(path)):
        case {"derived": {"shape_in_model": list(shape)}}:
            return shape
    return None


def read_case(path: str | Path) -> Call:
    """Read a stored case, as docs/files.md describes it.

    Args:
        path: A case's JSON file, or a folder that holds a `case.json`.

    Returns:
        The call that the case describes, with its tensors. A stored golden output is not read: run the call for it.

    Raises:
        BadFileError: The description or one of its tensors' files is missing or damaged, or they disagree.
    """
    file = case_file(Path(path))
    case = read_json(file)
    try:
        return call_from(case, file.parent)
    except (AclRefError, RecursionError) as error:
        raise file_error(file, error) from None
