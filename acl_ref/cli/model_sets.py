"""`acl-ref model` on any number of inputs, on one target or two. Inputs and outputs pass through a part at a time."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..checks import Array
from ..choices import TargetName
from ..errors import bad_value
from ..files.atomic import is_same_file, require_no_input, staged
from ..files.dumps import format_of
from ..files.names import printable
from ..files.overwrite import OUTPUTS_FILE, files_written_earlier, write_description
from ..formats import Tensor
from ..models import groups
from ..models.compare_targets import STATE_NOT_COVERED, TargetComparison
from ..models.graph import TensorInfo
from ..models.model import Model
from ..progress import progress
from .junit import Entry, Report
from .model_files import Inputs
from .model_layers import remarks_as_dict
from .status import SUCCESS, status_of
from .terminal import print_json, print_lines

_NAMES_FILE = "inputs.txt"


def run(model: Model, inputs: list[Inputs], targets: list[TargetName], report: Report, options: Namespace) -> int:
    """Run the model on all the inputs; write or summarise its outputs, or compare two targets. Returns the status."""
    count, names = inputs[0].count, inputs[0].names
    comparison = TargetComparison(model, targets, options.stream) if len(targets) == 2 else None
    predict: Callable[..., list[Tensor]] = partial(model.predict, target=targets[0])
    if options.stream:
        predict = model.stream(target=targets[0]).predict
    part_size = groups.part_size(model.whole_program(targets[0]).largest_tensor)
    tops: list[Array] = []  # for each part, the index of each output's largest value

    with _output_files(model, targets, inputs[0], options) as files:
        for done in progress(range(count), count, "running"):
            if done % part_size:
                continue
            stacks = [source.read(slice(done, done + part_size)) for source in inputs]
            results = [predict(*stacks)] if comparison is None else comparison.add(*stacks)
            outputs = [np.asarray(output) for own in results for output in own]
            for file, output in zip(files, outputs, strict=False):
                file.write(output.tobytes())
            if not files and comparison is None:
                tops.append(np.stack([output.reshape(len(output), -1).argmax(axis=1) for output in outputs], axis=1))

    notes = list(dict.fromkeys(note for source in inputs for note in source.notes))
    if comparison is None:
        top_indices = np.concatenate(tops).tolist() if tops else []
        found = {"target": targets[0], "inputs": count} | ({"top": top_indices} if tops else {})
        lines = [*model.broken_calibration, *_top_lines(names, top_indices)]
        if model.state and count > 1 and not options.stream:
            lines.append(STATE_NOT_COVERED)
    else:
        found, lines = comparison.as_dict(), [str(comparison)]
        report.write(_junit_entries(comparison), lines)
    if options.out:
        lines.append(f"Wrote the outputs for {count:,} input{'s' * (count != 1)} to {printable(options.out)}.")
    if options.json:
        print_json(found | {"files": list(names), "out": options.out} | remarks_as_dict(model, notes))
    else:
        print_lines(*notes, *lines)
    return SUCCESS if comparison is None else status_of(passes=comparison.passes, has_mismatch=not comparison.passes)


def _junit_entries(comparison: TargetComparison) -> Iterator[Entry]:
    """A JUnit test for each of the model's outputs, which fails if the two targets differ in it."""
    for position, change in enumerate(comparison.changes):
        problem = f"{change.elements:,} elements differ, for {change.inputs:,} of {comparison.count:,} inputs"
        yield Entry(f"output {position} ({change.output.name})", "failure" if change.elements else "passed", problem)


def _top_lines(names: Sequence[str], top_indices: list[list[int]]) -> Iterator[str]:
    """A table with a line for each input, which has the index of the largest value in each of the model's outputs."""
    labels = list(map(printable, names or map(str, range(len(top_indices)))))
    width = max(map(len, ["input", *labels]))
    if top_indices:
        yield f"{'input':{width}}  index of each output's largest value"
        for label, indices in zip(labels, top_indices, strict=True):
            yield f"{label:{width}}  {' '.join(map(str, indices))}"


@contextmanager
def _output_files(
    model: Model, targets: list[TargetName], inputs: Inputs, options: Namespace
) -> Iterator[list[BinaryIO]]:
    """Open an .npy file in `--out` for each target and output, to append values to. Without `--out` there are none."""
    if options.out is None:
        yield []
        return
    out, given = Path(options.out), [Path(path) for path in (options.model, *options.inputs)]
    outputs = {
        f"output_{position}.npy" if len(targets) == 1 else f"output_{position}.{target}.npy": info
        for target in targets
        for position, info in enumerate(model.outputs)
    }
    if out.suffix.lower() == ".npy":
        if len(outputs) != 1:
            raise bad_value("--out", options.out, "a folder when there are several outputs or targets")
        require_no_input(out, given)
        with staged(out, options.force) as new, _open_stack(new, model.outputs[0], inputs.count) as file:
            yield [file]
        return

    if not out.is_dir() and (format_of(out) or out.suffix.lower() in (".txt", ".csv", ".json")):
        raise bad_value("--out", options.out, "a folder or an .npy file")
    for name in [*outputs, _NAMES_FILE] if inputs.names else outputs:
        require_no_input(out / name, given)
    earlier = files_written_earlier(out, OUTPUTS_FILE)
    outdated = [name for name in earlier if not any(is_same_file(out / name, path) for path in given)]
    with staged(out, options.force, outdated) as new:
        new.mkdir()
        with ExitStack() as opened:
            yield [opened.enter_context(_open_stack(new / name, info, inputs.count)) for name, info in outputs.items()]
        if inputs.names:
            (new / _NAMES_FILE).write_text("".join(f"{printable(name)}\n" for name in inputs.names), "utf-8")
        write_description(new / OUTPUTS_FILE, {"model": Path(options.model).name, "targets": targets})


@contextmanager
def _open_stack(path: Path, info: TensorInfo, count: int) -> Iterator[BinaryIO]:
    """Start an .npy file for `count` values of a tensor, and give it open after its header."""
    with path.open("wb") as file:
        header = {"descr": info.dtype.str, "fortran_order": False, "shape": (count, *info.shape_in_batch)}
        np.lib.format.write_array_header_1_0(file, header)
        yield file
