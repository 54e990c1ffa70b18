import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..dispatch import TARGETS
from ..errors import AclRefError, BadFileError, BadValueError
from ..files.atomic import require_absent
from ..files.dumps import read_dump
from ..models.model import Model, TensorInfo
from ..models.tflite_reader import load_tflite
from .arguments import add_choice, add_force
from .terminal import parse_value, print_json, print_table, progress

_LAYER_FILE = re.compile(r"(?:layer|output|out|op)?[-_ ]?(\d{1,6})(?:[-_ ].*)?", re.IGNORECASE)
_TOP = 5


def _read(path: Path, info: TensorInfo) -> Any:
    data = read_dump(path, info.dtype, info.shape)
    try:
        return info.checked("the tensor", data)
    except AclRefError as error:
        raise BadFileError(f"{path}: {error}") from None


def _dumps(folder: Path, model: Model) -> dict[int, Any]:
    files: dict[int, Path] = {}
    for file in sorted(folder.iterdir()):
        if not (named := _LAYER_FILE.fullmatch(file.stem)) or not file.is_file():
            print(f"acl-ref: skipping {file}, which is not named by a layer index", file=sys.stderr)
        elif (index := int(named[1])) >= len(model.layers):
            raise BadFileError(f"{file}: the model's layers are numbered 0 to {len(model.layers) - 1}")
        elif files.setdefault(index, file) != file:
            raise BadFileError(f"{file}: layer {index} already has a dump, {files[index].name}")
    if not files:
        raise BadFileError(f"{folder}: holds no layer dumps; name them by index, as in 03.npy or layer_3.bin")
    return {
        index: _read(file, model.layers[index].output) for index, file in progress(files.items(), len(files), "reading")
    }


def _compare(model: Model, inputs: list[Any], options: Namespace) -> int:
    from ..models.divergence import compare_layers

    comparison = compare_layers(model, _dumps(Path(options.dumps), model), *inputs, target=options.target)
    if options.json:
        print_json(comparison.as_dict())
    else:
        print(comparison)
    return 1 if comparison.first_wrong else 0


def _export(model: Model, inputs: list[Any], options: Namespace) -> int:
    from ..files.write_case import write_case

    last = len(model.layers) - 1
    chosen = parse_value(options.export)
    indices = (
        range(last + 1) if str(chosen).lower() == "all" else [checks.integer("--export", chosen, 0, last, ", or all")]
    )
    folders = {index: Path(options.out, f"layer_{index:02}") for index in indices}
    for folder in folders.values():
        require_absent(folder, options.force)
    calls = model.calls(*inputs, target=options.target)
    for index, folder in progress(folders.items(), len(folders), "writing"):
        write_case(calls[index], folder, options.format, force=options.force)
    print(f"Wrote {folder}." if len(folders) == 1 else f"Wrote {len(folders)} cases to {options.out}.")
    return 0


def _report(model: Model, inputs: list[Any], options: Namespace) -> int:
    outputs = [np.asarray(output) for output in model.run(*inputs, target=options.target)]
    if options.json:
        layers = [
            {"layer": layer.index, "kind": layer.kind, "name": layer.output.name, "shape": layer.output.shape}
            for layer in model.layers
        ]
        print_json({"layers": layers, "outputs": [outputs[index].tolist() for index in model.outputs]})
        return 0
    rows = [["layer", "operator", "shape", "type", "scale", "zero point", "range"]]
    for layer, output in zip(model.layers, outputs, strict=True):
        quant = layer.output.quant
        described = [quant.data_type, str(quant.scale), str(quant.offset)] if quant else ["F32", "", ""]
        rows.append(
            [str(layer.index), layer.kind, str(output.shape), *described, f"{output.min()!s} to {output.max()!s}"]
        )
    print_table(rows)
    for index in model.outputs:
        flat, quant = outputs[index].reshape(-1), model.layers[index].output.quant
        print(f"\nLargest values of the result, layer {index}:")
        for at in np.argsort(-flat.astype(np.float32), kind="stable")[:_TOP]:
            print(
                f"  index {at}: {flat[at]!s}"
                + (f" (real {quant.scale * (int(flat[at]) - quant.offset):.4g})" if quant else "")
            )
    return 0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a quantized .tflite file")
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="a file for each input: .npy, .bin, .hex or text")
    add_choice(parser, "--target", TARGETS, "the back end (default neon)", "neon")
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--dumps", metavar="DIR", help="your own layer outputs, named by index (03.npy, layer_3.bin), to judge"
    )
    task.add_argument("--export", metavar="LAYER", help="write this layer, or `all`, as a case in --out")
    parser.add_argument("--out", metavar="DIR", help="gets a folder for each exported layer")
    add_choice(parser, "--format", ("npy", "c", "hex"), "of exported cases (default npy)", "npy")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_force(parser)


def run(options: Namespace) -> int:
    if (options.export is None) != (options.out is None):
        raise BadValueError("--export LAYER and --out DIR go together")
    model = load_tflite(options.model)
    if len(options.inputs) != len(model.inputs):
        raise BadValueError(f"{len(options.inputs)} input files were given, but the model takes {len(model.inputs)}")
    inputs = [_read(Path(file), info) for file, info in zip(options.inputs, model.inputs, strict=True)]
    return (_compare if options.dumps else _report if options.export is None else _export)(model, inputs, options)
