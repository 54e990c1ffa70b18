from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from .. import checks
from ..dispatch import TARGETS
from ..errors import bad_value
from ..files.atomic import require_absent
from ..files.read_case import CASE_FILE, quant_from
from ..files.write_case import CASE_FORMS, write_case
from ..oracle.edge_cases import edge_cases
from .arguments import add_choice, add_force
from .terminal import parse_value, progress

MAX_COUNT = 100_000


def _pin(setting: str) -> tuple[str, Any]:
    name, equals, text = setting.partition("=")
    if not equals:
        raise bad_value("--set", setting, "NAME=VALUE")
    name, value = name.strip().lower().replace("-", "_"), parse_value(text)
    if name.endswith("quant") and isinstance(value, list):
        if len(value) not in (2, 3):
            raise bad_value(name, text, "TYPE,SCALE or TYPE,SCALE,OFFSET")
        value = dict(zip(("data_type", "scale", "offset"), value, strict=False))
    if name == "seed":
        raise bad_value("--set", setting, "a parameter of the operator; the seed is --seed")
    return name, quant_from(name, value) if name.endswith("quant") and value is not None else value


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("operator", metavar="OP", help="an operator; `acl-ref ops` lists them")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets a folder for each case")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many cases (default 20)")
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the same seed gives the same cases (default 0)"
    )
    add_choice(parser, "--format", CASE_FORMS, "npy files (default), a C99 header or $readmemh files", "npy")
    add_choice(parser, "--target", TARGETS, "the back end to match (default neon)", "neon")
    parser.add_argument("--shape", help="pin the first input's shape, as in 1,8,8,16")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="pin a parameter, as in shift=9; repeatable"
    )
    add_force(parser)


def run(options: Namespace) -> int:
    count = checks.integer("--count", options.count, 1, MAX_COUNT)
    pins = {"target": options.target} | dict(map(_pin, options.set))
    pins |= {"shape": parse_value(options.shape)} if options.shape else {}
    cases = edge_cases(options.operator, seed=options.seed, **pins)
    folders = [Path(options.out, f"case_{number:03}") for number in range(count)]
    for folder in folders:
        require_absent(folder, options.force)
    for folder, call in zip(progress(folders, count, "writing"), cases, strict=False):
        write_case(call, folder, options.format, force=options.force)
    print(f"Wrote {count:,} case{'s' * (count > 1)} to {options.out}.")
    if others := {file.parent for file in Path(options.out).glob(f"[!.]*/{CASE_FILE}")} - set(folders):
        print(f"It also holds {len(others):,} from before, such as {min(others).name}, which `check` will include.")
    return 0
