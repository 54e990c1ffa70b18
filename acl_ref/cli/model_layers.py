"""`acl-ref model` on one input: listing, exporting and judging the layers."""

import re
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from .. import checks
from ..checks import Array
from ..errors import BadValueError
from ..files.atomic import require_absent, staged
from ..files.dumps import write_dump
from ..files.overwrite import files_of_old_case
from ..files.read_case import CASE_FILE
from ..models.graph import Layer, TensorInfo
from ..models.model import Model, call_of, refusal_lines
from ..models.program import Stacks
from .main import ERROR
from .model_files import read_dumps
from .terminal import parse_value, print_json, print_table, progress

_TOP = 5
_TENSOR_FILE = re.compile(r"(input|expected)(_\d+)?\.(npy|hex)")


def compare(model: Model, inputs: list[Array], target: str, notes: list[str], options: Namespace) -> int:
    from ..models.divergence import compare_layers
    from ..models.tflite_format.installed import runtime_dumps

    if options.against:
        dumps = runtime_dumps(model, *inputs, runtime=options.against)
    else:
        dumps = {**read_dumps(Path(options.dumps), model, notes)}
    comparison = compare_layers(
        model, dumps, *inputs, target=target, tolerance=options.tolerance, accept=options.accept
    )
    if options.json:
        print_json(comparison.as_dict() | {"target": target, "skipped": notes})
    else:
        print(*notes, comparison, sep="\n")
    return 0 if comparison.passes else 1


def export(model: Model, inputs: list[Array], target: str, notes: list[str], options: Namespace) -> int:
    from ..files.write_case import write_case

    program, chosen = model.program(target), parse_value(options.export)
    known, form = model.computed(program, inputs), options.format or "npy"
    is_all = str(chosen).lower() == "all"
    last = len(model.layers) - 1
    wanted = model.layers if is_all else [model.layers[checks.integer("--export", chosen, 0, last, ", or all")]]
    folders = {layer: Path(options.out, f"layer_{layer.index:02}") for layer in wanted if program.can_run(layer, known)}
    if not folders:
        raise BadValueError(f"there is nothing to export, because of:\n{refusal_lines(program.refusals)}")
    for folder in folders.values():
        require_absent(folder, options.force)

    for layer, folder in progress(folders.items(), len(folders), "writing"):
        if call := call_of(layer, program, known):
            write_case(call, folder, form, force=options.force)
        else:
            _write_tensors(layer, known, folder, form, options.force)
    left_out = [layer.index for layer in wanted if layer not in folders]
    if options.json:
        print_json({"written": [str(folder) for folder in folders.values()], "left_out": left_out, "skipped": notes})
        return 0
    print(
        *notes, f"Wrote {folder}." if len(folders) == 1 else f"Wrote {len(folders)} layers to {options.out}.", sep="\n"
    )
    if left_out:
        print(f"Left out {len(left_out)}, because of:\n{refusal_lines(program.refusals)}")
    return 0


def _write_tensors(layer: Layer, known: Stacks, folder: Path, form: str, force: bool) -> None:
    """A layer that moves data calls no operator, so it has no case: only what goes in and what comes out."""
    suffix = "hex" if form == "hex" else "npy"
    earlier = [file.name for file in folder.glob("*") if _TENSOR_FILE.fullmatch(file.name)]
    with staged(folder, force, {CASE_FILE, *files_of_old_case(folder), *earlier}) as new:
        new.mkdir()
        for role, tensors in (("input", layer.inputs), ("expected", layer.outputs)):
            for position, info in enumerate(tensors):
                name = role if len(tensors) == 1 else f"{role}_{position}"
                with (new / f"{name}.{suffix}").open("wb") as file:
                    write_dump(file, np.asarray(known[info.number][0, ...], order="C"), suffix)


def report(model: Model, inputs: list[Array], target: str, notes: list[str], options: Namespace) -> int:
    """For a model that runs only in part, this lists what ran and then fails."""
    program = model.program(target)
    values = {number: stack[0, ...] for number, stack in model.computed(program, inputs).items()}
    if options.json:
        layers = [_layer_fields(layer) | {"unsupported": program.refusals.get(layer.index)} for layer in model.layers]
        outputs = [_json_values(values[info.number]) if info.number in values else None for info in model.outputs]
        print_json({"layers": layers, "outputs": outputs, "skipped": notes})
        return ERROR if program.refusals else 0

    print(*notes, sep="\n", end="\n" if notes else "")
    rows = [["layer", "operator", "shape", "type", "scale", "zero point", "range"]]
    for layer in model.layers:
        cells = [_output_cells(info, values.get(info.number)) for info in layer.outputs] or [[""] * 5]
        rows += [[str(layer.index), layer.kind, *cells[0]], *(["", "", *more] for more in cells[1:])]
    print_table(rows)
    sys.stdout.flush()
    model.whole_program(target)
    for info in model.outputs:
        writer = next((f"layer {layer.index}" for layer in model.layers if info in layer.outputs), info.name)
        print(f"\nLargest values of the result, {writer}:")
        _print_largest(info, values[info.number].reshape(-1))
    return 0


def _layer_fields(layer: Layer) -> dict[str, object]:
    outputs = [{"name": info.name, "shape": info.shape} for info in layer.outputs]
    return {"layer": layer.index, "kind": layer.kind, **(outputs[0] if outputs else {}), "outputs": outputs}


def _json_values(array: Array) -> object:
    """JSON has no infinity and no NaN, so those are text."""
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()


def _output_cells(info: TensorInfo, value: Array | None) -> list[str]:
    quant = info.quant
    if quant and not quant.per_channel:
        described = [quant.data_type, str(quant.scale), str(quant.offset)]
    else:
        described = ["" if info.problem else "F32" if info.dtype == np.float32 else info.dtype.name, "", ""]
    extent = "not run" if value is None else f"{value.min()!s} to {value.max()!s}" if value.size else "empty"
    return [str(info.shape), *described, extent]


def _print_largest(info: TensorInfo, flat: Array) -> None:
    quant = info.quant
    for at in np.argsort(-flat.astype(np.float64), kind="stable")[:_TOP]:
        real = f" (real {quant.scale * (int(flat[at]) - quant.offset):.4g})" if quant and not quant.per_channel else ""
        print(f"  index {at}: {flat[at]!s}{real}")
