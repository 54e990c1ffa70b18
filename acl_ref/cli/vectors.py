"""`acl-ref vectors`: edge cases, written as test vectors."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from .. import checks
from ..backends.targets import DEFAULT_TFLITE_TARGET
from ..call import Call, operator_name
from ..cases.edge_cases import edge_cases
from ..cases.pins import pin_names
from ..errors import bad_value
from ..files.atomic import require_absent
from ..files.read_case import CASE_FILE
from ..files.write_case import CASE_FORMS, write_case
from ..targets import TARGETS
from .arguments import add_choice, add_force
from .terminal import parse_quant, parse_value, progress

MAX_COUNT = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("operator", metavar="OP", help="an operator; `acl-ref ops` lists them")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets a folder for each case")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many cases (default 20)")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the same seed gives the same cases (default 0)"
    )
    add_choice(
        parser, "--format", CASE_FORMS, "npy files (default), a C99 header, $readmemh files or a one-layer model", "npy"
    )
    add_choice(
        parser,
        "--target",
        TARGETS,
        f"the runtime to match (default neon; {DEFAULT_TFLITE_TARGET} for --format tflite)",
    )
    parser.add_argument("--shape", help="pin the first input's shape, as in 1,8,8,16")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="pin a parameter, as in shift=9, or to any of several values, as in 'size=1|3'; repeatable",
    )
    add_force(parser)


def _hashable(name: str, value: object) -> object:
    if isinstance(value, dict):
        raise bad_value(name, value, "a number, a name or a list")
    return tuple(_hashable(name, item) for item in value) if isinstance(value, list) else value


def _pin(setting: str) -> tuple[str, object]:
    name, equals, text = setting.partition("=")
    name = name.strip().lower().replace("-", "_")
    if not equals or not all(part.strip() for part in text.split("|")):
        raise bad_value("--set", setting, "NAME=VALUE, or NAME=VALUE|VALUE")
    if name == "seed":
        raise bad_value("--set", setting, "a parameter of the operator; the seed is --seed")
    values = [parse_quant(name, part) if name.endswith("quant") else parse_value(part) for part in text.split("|")]
    return name, values[0] if len(values) == 1 else frozenset(_hashable(name, value) for value in values)


def _pins(options: Namespace) -> dict[str, object]:
    flags = [f"{name}={value}" for name in ("target", "shape") if (value := getattr(options, name))]
    pins: dict[str, object] = {}
    for setting in [*flags, *options.set]:
        name, value = _pin(setting)
        if name in pins and pins[name] != value:
            raise bad_value("--set", setting, f"the only pin of {name}; for several values, write '{name}=A|B'")
        pins[name] = value
    return pins


def _calls(options: Namespace) -> Iterator[Call]:
    operator, pins = operator_name(options.operator), _pins(options)
    if options.format != "tflite":
        return edge_cases(operator, seed=options.seed, **pins)
    from ..files.tflite_case import expressible

    defaults = {"target": DEFAULT_TFLITE_TARGET} | ({"layout": "NHWC"} if "layout" in pin_names(operator) else {})
    return expressible(edge_cases(operator, seed=options.seed, **defaults | pins))


def run(options: Namespace) -> int:
    count = checks.integer("--count", options.count, 1, MAX_COUNT)
    folders = [Path(options.out, f"case_{number:03}") for number in range(count)]
    for folder in folders:
        require_absent(folder, options.force)
    for folder, call in zip(progress(folders, count, "writing"), _calls(options), strict=False):
        write_case(call, folder, options.format, force=options.force)
    print(f"Wrote {count:,} case{'s' * (count > 1)} to {options.out}.")
    if others := {file.parent for file in Path(options.out).glob(f"[!.]*/{CASE_FILE}")} - set(folders):
        print(f"It also holds {len(others):,} from before, such as {min(others).name}, which `check` will include.")
    return 0
