from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import checks
from ..errors import bad_value
from ..files.atomic import require_absent
from ..files.read_case import quant_from
from ..files.write_case import write_case
from ..oracle.edge_cases import edge_cases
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
    return 0
