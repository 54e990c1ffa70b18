"""`acl-ref model` on one input: listing the layers, or exporting them as cases."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from .. import checks
from ..checks import Array
from ..choices import TargetName
from ..errors import BadValueError, bad_value
from ..files.atomic import require_absent
from ..files.layer_case import write_layer_case
from ..files.names import file_error, printable
from ..files.write_case import CaseFormat, write_case
from ..models.graph import Layer, TensorInfo
from ..models.model import Model, refusal_lines
from ..progress import progress
from .status import ERROR, SUCCESS
from .terminal import parse_value, print_json, print_lines, print_table

_TOP = 5  # how many of a result's largest values are listed


def export(model: Model, inputs: list[Array], target: TargetName, notes: list[str], options: Namespace) -> int:
    """Write the chosen layers, each with its real input, into a folder of its own."""
    from ..models.judging import layer_case  # only here, since the diagnosis is slow to import

    program, wanted = model.program(target), _chosen_layers(model, options.export)
    known = model.computed(program, inputs)
    case_format: CaseFormat = options.format or "npy"
    folders = {layer: Path(options.out, f"layer_{layer.index:02}") for layer in wanted if program.can_run(layer, known)}
    if not folders:
        raise BadValueError(f"there is nothing to export, because of:\n{refusal_lines(program.refusals)}")
    for folder in folders.values():
        require_absent(folder, options.force)
        _require_no_input_inside(folder, [options.model, *options.inputs])

    for layer, folder in progress(folders.items(), len(folders), "writing"):
        if call := program.call_of(layer, known):
            origin = {"model_layer": layer.index, "shape_in_model": layer.output.shape}
            write_case(call, folder, case_format, force=options.force, origin=origin)
        else:
            case, read = layer_case(layer, known, target), [known[info.number][0, ...] for info in layer.inputs]
            write_layer_case(case, read, folder, "hex" if case_format == "hex" else "npy", options.force)

    left_out = [layer.index for layer in wanted if layer not in folders]
    if options.json:
        written_folders = [str(folder) for folder in folders.values()]
        print_json({"written": written_folders, "left_out": left_out} | remarks_as_dict(model, notes))
        return SUCCESS
    what = printable(folder) if len(folders) == 1 else f"{len(folders)} layers to {printable(options.out)}"
    print_lines(*notes, *model.broken_calibration, f"Wrote {what}.")
    if left_out:
        print_lines(f"Left out {len(left_out)} of {len(wanted)}, because of:", refusal_lines(program.refusals))
    return SUCCESS


def remarks_as_dict(model: Model, notes: list[str]) -> dict[str, object]:
    """What each task's JSON ends with: the text that reading skipped, and what is wrong with the model's scales."""
    return {"skipped": notes, "broken_calibration": model.broken_calibration}


def _chosen_layers(model: Model, choice: str) -> list[Layer]:
    """The layers that `--export` names. One that only sets a variable has no output, and so nothing to export."""
    if choice.lower() == "all":
        return [layer for layer in model.layers if layer.outputs]
    layer = model.layers[checks.integer("--export", parse_value(choice), 0, len(model.layers) - 1, ", or all")]
    if not layer.outputs:
        raise bad_value("--export", layer.index, f"a layer that has an output, which this {layer.kind} does not")
    return [layer]


def _require_no_input_inside(folder: Path, inputs: list[str]) -> None:
    """Refuse to export into a folder that holds one of the command's inputs, or the link that it is read through."""
    for given in map(Path, inputs):
        if folder.resolve() in (given.resolve().parent, given.parent.resolve()):
            raise file_error(folder, f"writing this could replace the input {printable(given)}")


def list_layers(model: Model, inputs: list[Array], target: TargetName, notes: list[str], options: Namespace) -> int:
    """Print each layer's output and the largest results. For a model that runs only in part, this then fails."""
    program = model.program(target)
    values = {number: stack[0, ...] for number, stack in model.computed(program, inputs).items()}
    if options.json:
        layers = [_layer_fields(layer) | {"unsupported": program.refusals.get(layer.index)} for layer in model.layers]
        outputs = [_json_values(values[info.number]) if info.number in values else None for info in model.outputs]
        print_json({"layers": layers, "outputs": outputs} | remarks_as_dict(model, notes))
        return ERROR if program.refusals else SUCCESS

    print_lines(*notes)
    rows = [["layer", "operator", "shape", "type", "scale", "zero point", "range"]]
    for layer in model.layers:
        cells = [_output_cells(info, values.get(info.number)) for info in layer.outputs] or [[""] * 5]
        rows += [[str(layer.index), layer.kind, *cells[0]], *(["", "", *more] for more in cells[1:])]
    print_table(rows)
    print_lines(*model.broken_calibration)
    sys.stdout.flush()
    model.whole_program(target)  # raises the error that lists the layers that cannot run
    for info in model.outputs:
        writer = next((f"layer {layer.index}" for layer in model.layers if info in layer.outputs), info.name)
        print(f"\nLargest values of the result, {printable(writer)}:")
        _print_largest(info, values[info.number].reshape(-1))
    return SUCCESS


def _layer_fields(layer: Layer) -> dict[str, object]:
    """A layer's index, kind and outputs, for JSON."""
    outputs = [{"name": info.name, "shape": info.shape} for info in layer.outputs]
    return {"layer": layer.index, "kind": layer.kind, **(outputs[0] if outputs else {}), "outputs": outputs}


def _json_values(array: Array) -> object:
    """An array as nested lists. JSON has no infinity and no NaN, so those are text."""
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()


def _output_cells(info: TensorInfo, value: Array | None) -> list[str]:
    """The listing's cells for one output: its shape, type, scale, zero point and range of values."""
    quant = info.quant
    if quant and not quant.per_channel:
        described = [quant.data_type, str(quant.scale), str(quant.offset)]
    else:
        described = ["" if info.problem else "F32" if info.dtype == np.float32 else info.dtype.name, "", ""]
    extent = "not run" if value is None else f"{value.min()!s} to {value.max()!s}" if value.size else "empty"
    return [str(info.shape), *described, extent]


def _print_largest(info: TensorInfo, flat: Array) -> None:
    """Print the index and the value of an output's largest few elements, with their real values if quantized."""
    quant = info.quant
    for at in np.argsort(-flat.astype(np.float64), kind="stable")[:_TOP]:
        real = f" (real {quant.scale * (int(flat[at]) - quant.offset):.4g})" if quant and not quant.per_channel else ""
        print(f"  index {at}: {flat[at]!s}{real}")
