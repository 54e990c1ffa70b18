"""`acl-ref vectors`: edge cases, written as test vectors."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from .. import checks
from ..call import Call, operator_name
from ..cases.edge_cases import edge_cases
from ..cases.pins import pin_names
from ..cases.presets import PRESETS
from ..errors import bad_value
from ..files.atomic import require_absent
from ..files.model_case import MODEL_FORMATS, expressible
from ..files.names import printable
from ..files.read_case import CASE_FILE
from ..files.write_case import CASE_FORMATS, write_case
from ..progress import progress
from ..targets import TARGETS
from .arguments import add_choice, add_force
from .terminal import parse_quant, parse_value

MAX_COUNT = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `acl-ref vectors`."""
    parser.add_argument("operator", metavar="OP", help="an operator; `acl-ref ops` lists them")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets a folder for each case")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many cases (default 20)")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the same seed gives the same cases (default 0)"
    )
    add_choice(
        parser,
        "--format",
        CASE_FORMATS,
        "npy files (default), a C99 header, $readmemh files or a one-layer model",
        "npy",
    )
    add_choice(
        parser, "--target", TARGETS, "the runtime to match (default neon, or the preset's or the model format's own)"
    )
    add_choice(parser, "--preset", PRESETS, "only cases that this library can run, for its target")
    parser.add_argument("--shape", help="pin the first input's shape, as in 1,8,8,16 or 1,8,8,1..64")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="pin a parameter, as in shift=9, 'size=1|3' for either value or channels=1..64 for a range; repeatable",
    )
    add_force(parser)


def _with_ranges(name: str, value: object) -> object:
    """A parsed value with each LOW..HIGH, which includes both ends, as a range."""
    if isinstance(value, list):
        return [_with_ranges(name, item) for item in value]
    if not (isinstance(value, str) and ".." in value):
        return value
    ends = re.fullmatch(r"([-+]?[0-9]{1,20})\.\.([-+]?[0-9]{1,20})", value)
    if ends is None or int(ends[1]) > int(ends[2]):
        raise bad_value(name, value, "a range of integers from low to high, as in 1..64")
    return range(int(ends[1]), int(ends[2]) + 1)


def _pinned_value(name: str, text: str) -> object:
    """Parse one of the values of a pin."""
    if name.endswith("quant"):
        return parse_quant(name, text)
    value = _with_ranges(name, parse_value(re.sub(r"\s*\.\.\s*", "..", text)))
    has_ranges = isinstance(value, list) and any(isinstance(item, range) for item in value)
    return _hashable(name, value) if has_ranges else value


def _hashable(name: str, value: object) -> object:
    """A parsed value with tuples for its lists, so that it can be in a set."""
    if isinstance(value, dict):
        raise bad_value(name, value, "a number, a name or a list")
    return tuple(_hashable(name, item) for item in value) if isinstance(value, list) else value


def _pin(setting: str) -> tuple[str, object]:
    """Parse NAME=VALUE, or NAME=VALUE|VALUE as a set."""
    name, equals, text = setting.partition("=")
    name = name.strip().lower().replace("-", "_")
    if not equals or not all(part.strip() for part in text.split("|")):
        raise bad_value("--set", setting, "NAME=VALUE, or NAME=VALUE|VALUE")
    if name == "seed":
        raise bad_value("--set", setting, "a parameter of the operator; the seed is --seed")
    values = [_pinned_value(name, part) for part in text.split("|")]
    return name, values[0] if len(values) == 1 else frozenset(_hashable(name, value) for value in values)


def _settings(options: Namespace) -> list[str]:
    """Every pin that the options give, as NAME=VALUE."""
    flags = [f"{name}={value}" for name in ("preset", "target", "shape") if (value := getattr(options, name))]
    return [*flags, *options.set]


def _pins(options: Namespace) -> dict[str, object]:
    """The parsed pins, by name."""
    pins: dict[str, object] = {}
    for setting in _settings(options):
        name, value = _pin(setting)
        if name in pins and pins[name] != value:
            raise bad_value("--set", setting, f"the only pin of {name}; for several values, write '{name}=A|B'")
        pins[name] = value
    return pins


def _calls(options: Namespace) -> Iterator[Call]:
    """The endless series of edge cases that the options ask for and that the format can express."""
    operator, pins = operator_name(options.operator), _pins(options)
    if options.format not in MODEL_FORMATS:
        return edge_cases(operator, seed=options.seed, **pins)
    if "preset" not in pins:  # a preset has its own target and layout
        native = MODEL_FORMATS[options.format]
        pins = {name: value for name, value in native.items() if name in ("target", *pin_names(operator))} | pins
    return expressible(edge_cases(operator, seed=options.seed, **pins), options.format)


def run(options: Namespace) -> int:
    """Write the edge cases, each in a folder of its own, and return the exit status."""
    count = checks.integer("--count", options.count, 1, MAX_COUNT)
    origin = {"seed": checks.integer("--seed", options.seed, 0, 2**64 - 1), "pins": _settings(options)}
    folders = [Path(options.out, f"case_{number:03}") for number in range(count)]
    for folder in folders:
        require_absent(folder, options.force)
    for number, call in zip(progress(range(count), count, "writing"), _calls(options), strict=False):
        write_case(call, folders[number], options.format, force=options.force, origin=origin | {"number": number})
    print(f"Wrote {count:,} case{'s' * (count > 1)} to {printable(options.out)}.")
    if others := {file.parent for file in Path(options.out).glob(f"[!.]*/{CASE_FILE}")} - set(folders):
        example = printable(min(others).name)
        print(f"It also holds {len(others):,} from before, such as {example}, which `check` will include.")
    return 0
