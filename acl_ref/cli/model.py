"""`acl-ref model`: its options, and which task they ask for."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..backends.runtimes import RUNTIMES
from ..choices import TargetName
from ..errors import BadValueError, bad_value
from ..models.model import Model
from ..models.sample import random_inputs
from ..models.tflite_format.reader import load_tflite
from ..targets import TARGETS, checked_target
from . import model_layers, model_sets
from .arguments import add_choice, add_force
from .model_files import Inputs, open_inputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a quantized .tflite file")
    inputs = parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="+",
        default=[],
        help="for each of the model's inputs, a file, an .npy stack of many, or a folder; without any, a random one",
    )
    inputs.required = False  # with nargs="*", no option could come between MODEL and INPUT
    parser.add_argument("--seed", type=int, metavar="S", help="of the random input (default 0)")
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        help=f"one of {', '.join(TARGETS)} (default neon); or two, as in neon,litert, to see what changes between them",
    )
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--dumps", metavar="DIR", help="judge your layer outputs, named by index (03.npy, layer_3.bin)")
    add_choice(task, "--against", RUNTIMES, "judge every layer of this installed runtime")
    task.add_argument("--export", metavar="LAYER", help="write this layer, or `all`, as a case in --out")
    parser.add_argument("--tolerance", type=float, help="the largest gap in a layer that still matches")
    parser.add_argument(
        "--accept", action="append", default=[], metavar="CAUSE", help="pass layers that this explains; repeatable"
    )
    parser.add_argument("--out", metavar="DIR", help="gets the model's outputs, or a folder for each exported layer")
    add_choice(parser, "--format", ("npy", "c", "hex"), "of exported cases (default npy)")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_force(parser)


def run(options: Namespace) -> int:
    targets = [checked_target(name.strip()) for given in options.target or ["neon"] for name in given.split(",")]
    _check_combination(options, targets)
    model = load_tflite(options.model)
    inputs = _inputs(model, options)
    is_set = any(source.is_set for source in inputs)
    if options.dumps is None and options.against is None and options.export is None:
        if is_set or len(targets) == 2 or options.out:
            return model_sets.run(model, inputs, targets, options)
        task = model_layers.report
    elif is_set:
        raise BadValueError("--dumps, --against and --export take one input, not a stack or a folder of them")
    else:
        task = model_layers.compare if options.export is None else model_layers.export
    arrays = [source.read(slice(0, 1))[0, ...] for source in inputs]
    return task(model, arrays, targets[0], [note for source in inputs for note in source.notes], options)


def _check_combination(options: Namespace, targets: list[TargetName]) -> None:
    """An option that would have no effect is an error, since its user expects one."""
    judges, exports = options.dumps is not None or options.against is not None, options.export is not None
    if len(targets) > 2 or len(set(targets)) < len(targets):
        raise bad_value("--target", ",".join(targets), "one target, or two different ones")
    read = {Path(path).resolve() for path in (options.model, *options.inputs)}
    overwrites = options.out is not None and any(map(Path(options.out).resolve().is_relative_to, read))
    rules = {
        "--out must not be the model or an input, nor inside a folder of inputs": overwrites,
        "--dumps, --against and --export take one target": len(targets) == 2 and (judges or exports),
        "--export LAYER needs --out DIR": exports and options.out is None,
        "--out does not go with --dumps or --against": judges and options.out is not None,
        "--format needs --export": options.format is not None and not exports,
        "--tolerance and --accept need --dumps or --against": not judges
        and (options.tolerance is not None or bool(options.accept)),
        "--dumps needs the input that the dumps were made from": options.dumps is not None and not options.inputs,
        "--seed makes a random input, so it does not go with INPUT": options.seed is not None and bool(options.inputs),
    }
    for message, broken in rules.items():
        if broken:
            raise BadValueError(message)


def _inputs(model: Model, options: Namespace) -> list[Inputs]:
    if not options.inputs:
        return [Inputs.of_one(array) for array in random_inputs(model, options.seed or 0)]
    if len(options.inputs) != len(model.inputs):
        raise BadValueError(f"{len(options.inputs)} input files were given, but the model takes {len(model.inputs)}")
    return [open_inputs(Path(path), info) for path, info in zip(options.inputs, model.inputs, strict=True)]
