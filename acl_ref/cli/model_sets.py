"""`acl-ref model` on any number of inputs, on one target or two. Inputs and outputs pass through a part at a time."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..checks import Array
from ..choices import TargetName
from ..errors import BadValueError, bad_value
from ..files.atomic import staged
from ..files.dumps import form_of
from ..models import groups
from ..models.compare_targets import TargetComparison
from ..models.model import Model
from ..targets import TARGETS
from .model_files import Inputs
from .terminal import print_json, progress

_NAMES_FILE = "inputs.txt"
_OUTPUT_FILE = re.compile(rf"output_\d+(\.({'|'.join(TARGETS)}))?\.npy")


def run(model: Model, inputs: list[Inputs], targets: list[TargetName], options: Namespace) -> int:
    if len(counts := {source.count for source in inputs}) != 1:
        raise BadValueError(f"the model's inputs were given {sorted(counts)} values, but need the same number each")
    count, names = inputs[0].count, inputs[0].names
    comparison = TargetComparison(model, targets) if len(targets) == 2 else None
    part_size = groups.part_size(model.whole_program(targets[0]).largest_tensor)
    tops: list[Array] = []  # for each part, the index of each output's largest value

    with _output_files(model, targets, inputs[0], options) as files:
        for done in progress(range(count), count, "running"):
            if done % part_size:
                continue
            stacks = [source.read(slice(done, done + part_size)) for source in inputs]
            results = comparison.add(*stacks) if comparison else [model.predict(*stacks, target=targets[0])]
            outputs = [np.asarray(output) for own in results for output in own]
            for file, output in zip(files, outputs, strict=False):
                file.write(output.tobytes())
            if not (files or comparison):
                tops.append(np.stack([output.reshape(len(output), -1).argmax(axis=1) for output in outputs], axis=1))

    notes = [note for source in inputs for note in source.notes]
    top_indices = np.concatenate(tops).tolist() if tops else []
    if options.json:
        found = comparison.as_dict() if comparison else {"target": targets[0], "inputs": count}
        found |= {"top": top_indices} if tops else {}
        print_json(found | {"files": list(names), "out": options.out, "skipped": notes})
    else:
        lines = [*notes, str(comparison)] if comparison else [*notes, *_top_lines(names, top_indices)]
        if options.out:
            lines.append(f"Wrote the outputs for {count:,} input{'s' * (count != 1)} to {options.out}.")
        print(*lines, sep="\n")
    return 1 if comparison and not comparison.matches else 0


def _top_lines(names: Sequence[str], top_indices: list[list[int]]) -> Iterator[str]:
    labels = list(names) or [str(position) for position in range(len(top_indices))]
    width = max(map(len, ["input", *labels]))
    if top_indices:
        yield f"{'input':{width}}  index of each output's largest value"
        for label, indices in zip(labels, top_indices, strict=True):
            yield f"{label:{width}}  {' '.join(map(str, indices))}"


@contextmanager
def _output_files(
    model: Model, targets: list[TargetName], inputs: Inputs, options: Namespace
) -> Iterator[list[BinaryIO]]:
    """With --out, an .npy file for each target and output, open after its header."""
    if options.out is None:
        yield []
        return
    out = Path(options.out)
    is_one_file = out.suffix.lower() == ".npy"
    if is_one_file and len(targets) * len(model.outputs) != 1:
        raise BadValueError(f"--out is {options.out}, but must be a folder when there are several outputs or targets")
    if not (is_one_file or out.is_dir()) and (form_of(out) or out.suffix.lower() in (".txt", ".csv", ".json")):
        raise bad_value("--out", options.out, "a folder or an .npy file")
    outdated = [_NAMES_FILE, *(file.name for file in out.glob("*") if _OUTPUT_FILE.fullmatch(file.name))]
    for given in options.inputs:
        if Path(given).resolve() in [(out / name).resolve() for name in outdated]:
            raise BadValueError(f"--out is {options.out}, where the outputs would replace the input {given}")
    with staged(out, options.force, outdated) as new, ExitStack() as opened:
        files: list[BinaryIO] = []
        for target in targets:
            for position, info in enumerate(model.outputs):
                name = f"output_{position}.npy" if len(targets) == 1 else f"output_{position}.{target}.npy"
                path = new if is_one_file else new / name
                path.parent.mkdir(exist_ok=True)
                files.append(opened.enter_context(path.open("wb")))
                header = {
                    "descr": info.dtype.str,
                    "fortran_order": False,
                    "shape": (inputs.count, *info.shape_in_batch),
                }
                np.lib.format.write_array_header_1_0(files[-1], header)
        if inputs.names and not is_one_file:
            (new / _NAMES_FILE).write_text("".join(f"{name}\n" for name in inputs.names), "utf-8", "surrogateescape")
        yield files
