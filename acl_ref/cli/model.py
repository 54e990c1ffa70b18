"""`acl-ref model`: its options, and which task they ask for."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

import numpy as np

from .. import checks
from ..backends.targets import installed_target
from ..choices import TargetName
from ..errors import BadValueError, bad_value
from ..models.installed import RuntimeName
from ..models.model import Model
from ..models.sample import random_inputs
from ..targets import TARGETS, checked_target
from . import model_layers, model_sets
from .arguments import add_choice, add_force, add_verdict_options
from .junit import Report, reporting
from .model_files import Inputs, open_inputs
from .terminal import parse_value

_RANDOM_FRAMES = 10  # enough for a fault in the state to show


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `acl-ref model`."""
    parser.add_argument("model", metavar="MODEL", help="a quantized .tflite or .onnx file")
    inputs = parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="+",
        default=[],
        help="for each of the model's inputs, a file, an .npy stack of many, or a folder; without any, a random one",
    )
    inputs.required = False  # with nargs="*", no option could come between MODEL and INPUT
    parser.add_argument(
        "--shape",
        action="append",
        default=[],
        metavar="NAME=LENGTHS",
        help="the shape of an input that the file leaves open, as in input=1,3,224,224; repeatable",
    )
    parser.add_argument("--seed", type=int, metavar="S", help="of the random input (default 0)")
    parser.add_argument(
        "--stream",
        action="store_true",
        help=f"the inputs are consecutive frames, and the state carries on; without any, {_RANDOM_FRAMES} random ones",
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        help=f"one of {', '.join(TARGETS)}; or two, as in neon,litert, to see what changes between them"
        " (default neon, onnxruntime for ONNX, or with --against that runtime's own)",
    )
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--dumps", metavar="DIR", help="judge your layer outputs, named by index (03.npy, layer_3.bin) or by tensor"
    )
    add_choice(task, "--against", get_args(RuntimeName), "judge every layer of this installed runtime")
    task.add_argument("--export", metavar="LAYER", help="write this layer, or `all`, as a case in --out")
    add_verdict_options(parser, "the largest gap in a layer that still matches, in quantization steps")
    parser.add_argument(
        "--allow-unjudged", action="store_true", help="pass although the target cannot run some of the dumped layers"
    )
    parser.add_argument("--out", metavar="DIR", help="gets the model's outputs, or a folder for each exported layer")
    add_choice(parser, "--format", ("npy", "c", "hex"), "of exported cases (default npy)")
    add_force(parser)


def run(options: Namespace) -> int:
    """Run the `model` command, and return its exit status."""
    with reporting(options, options.model, [Path(path) for path in (options.model, *options.inputs)]) as report:
        return _run_task(report, options)


def _run_task(report: Report, options: Namespace) -> int:
    """Load the model and its inputs, and hand them to the module for the task that the options ask for."""
    targets = [checked_target(name.strip()) for given in options.target for name in given.split(",")]
    _check_combination(options, targets)
    model = _load(Path(options.model), options.shape)
    targets = targets or [model.default_target if options.against is None else installed_target(options.against)]
    inputs = _inputs(model, options)
    model = model.for_inputs([source.at(0) for source in inputs], targets[0]) if model.shape_inputs else model

    is_set = any(source.is_set for source in inputs)
    judges = options.dumps is not None or options.against is not None
    if judges and (options.stream or not is_set):
        from . import model_compare  # only here, since the diagnosis is slow to import

        return model_compare.run(model, inputs, targets[0], report, options)
    if is_set and (judges or options.export is not None):
        raise BadValueError(
            "--dumps, --against and --export take one input, not a stack or a folder of them;"
            " the first two take many with --stream"
        )
    if options.export is None and (is_set or len(targets) == 2 or options.out):
        return model_sets.run(model, inputs, targets, report, options)
    task = model_layers.list_layers if options.export is None else model_layers.export
    notes = [note for source in inputs for note in source.notes]
    return task(model, [source.at(0) for source in inputs], targets[0], notes, options)


def _load(path: Path, shapes: list[str]) -> Model:
    """Read a model in the format that its name says. `shapes` are the values of `--shape`."""
    if path.suffix.lower() == ".onnx":
        from ..models.onnx_format.reader import load_onnx

        return load_onnx(path, shapes=_parsed_shapes(shapes))
    from ..models.tflite_format.reader import load_tflite

    return load_tflite(path, shapes=_parsed_shapes(shapes))


def _parsed_shapes(settings: list[str]) -> dict[str, tuple[int, ...]]:
    """Parse each NAME=1,3,224,224 into the shape of the input with that name."""
    shapes: dict[str, tuple[int, ...]] = {}
    for setting in settings:
        name, _, text = setting.rpartition("=")
        if not name or name in shapes:
            raise bad_value("--shape", setting, "NAME=LENGTHS, as in input=1,3,224,224, and the only one for its input")
        lengths = parse_value(text)
        lengths = lengths if isinstance(lengths, list) else [lengths]
        shapes[name] = tuple(checks.integer("a length in --shape", length, 1) for length in lengths)
    return shapes


def _check_combination(options: Namespace, targets: list[TargetName]) -> None:
    """Refuse options that do not go together. One that would have no effect is an error, since its user expects one."""
    judges, exports = options.dumps is not None or options.against is not None, options.export is not None
    if len(targets) > 2 or len(set(targets)) < len(targets):
        raise bad_value("--target", ",".join(targets), "one target, or two different ones")
    read = {Path(path).resolve() for path in (options.model, *options.inputs)}
    overwrites = options.out is not None and any(map(Path(options.out).resolve().is_relative_to, read))
    says_what_passes = options.tolerance is not None or options.accept or options.allow_unjudged
    rules = {
        "--out must not be the model or an input, nor inside a folder of inputs": overwrites,
        "--dumps, --against and --export take one target": len(targets) == 2 and (judges or exports),
        "--export LAYER needs --out DIR": exports and options.out is None,
        "--export takes one input, so it does not go with --stream": exports and options.stream,
        "--out does not go with --dumps or --against": judges and options.out is not None,
        "--format needs --export": options.format is not None and not exports,
        "--tolerance, --accept and --allow-unjudged need --dumps or --against": says_what_passes and not judges,
        "--junit needs a verdict: --dumps, --against or two targets": options.junit and not (judges or targets[1:]),
        "--dumps needs the input that the dumps were made from": options.dumps is not None and not options.inputs,
        "--seed makes a random input, so it does not go with INPUT": options.seed is not None and options.inputs,
    }
    for message, broken in rules.items():
        if broken:
            raise BadValueError(message)


def _inputs(model: Model, options: Namespace) -> list[Inputs]:
    """The values for each of the model's inputs: the user's, or else random ones."""
    if not options.inputs:
        seed = checks.integer("--seed", options.seed or 0, 0, 2**32 - 1)
        if not options.stream:
            return [Inputs.of_one(array) for array in random_inputs(model, seed)]
        frames = [random_inputs(model, (seed * _RANDOM_FRAMES + frame) % 2**32) for frame in range(_RANDOM_FRAMES)]
        return [Inputs(_RANDOM_FRAMES, np.stack(values).__getitem__) for values in zip(*frames, strict=True)]
    if len(options.inputs) != len(model.inputs):
        raise BadValueError(f"{len(options.inputs)} input files were given, but the model takes {len(model.inputs)}")
    given = zip(options.inputs, model.inputs, strict=True)
    inputs = [open_inputs(Path(path), info, options.stream) for path, info in given]
    if len(counts := {source.count for source in inputs}) > 1:
        raise BadValueError(f"the model's inputs were given {sorted(counts)} values, but need the same number each")
    return inputs
