"""What the commands print besides their results, and how they read values."""

import json
import re
import textwrap
from contextlib import suppress
from itertools import zip_longest

from ..errors import BadFileError, bad_value
from ..files.names import printable, printable_lines
from ..files.read_case import parse_json, quant_from
from ..formats import Quant

_CELL_WIDTH = 28


def print_lines(*lines: object) -> None:
    """Print each of `lines`. Control characters, which may come from a user's files, are spelt out."""
    for line in lines:
        print(printable_lines(str(line)))


def print_json(value: object) -> None:
    """Print a value as indented JSON."""
    print(json.dumps(value, indent=2))


def print_table(rows: list[list[str]]) -> None:
    """Print rows of cells in aligned columns. A long cell runs on over several lines."""
    wrapped = ([textwrap.wrap(printable(cell), _CELL_WIDTH) for cell in row] for row in rows)
    rows = [list(line) for cells in wrapped for line in zip_longest(*cells, fillvalue="")]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def parse_value(text: str) -> object:
    """Parse an option's value: JSON, a number, a list such as 1,2 or 3x3, or else a name."""
    text = text.strip()
    with suppress(BadFileError):
        return parse_json({"none": "null"}.get(text.lower(), text.lower()) if text.isalpha() else text)
    if re.fullmatch(r"[1-9]\d*(x\d+)+", text):
        return [parse_value(part) for part in text.split("x")]
    if len(parts := re.split(r"\s*,\s*|\s+", text.strip("()[]"))) > 1 and "{" not in text:
        return [parse_value(part) for part in parts if part]
    for number in (int, lambda digits: int(digits, 0), float):
        with suppress(ValueError):
            return number(parts[0])
    return text


def parse_quant(name: str, text: str) -> Quant | None:
    """Parse a quantization: TYPE,SCALE or TYPE,SCALE,OFFSET, or a JSON object as in a case file."""
    value = parse_value(text)
    if value is None:
        return None
    if isinstance(value, list) and len(value) in (2, 3):
        value = dict(zip(("data_type", "scale", "offset"), value, strict=False))
    if not isinstance(value, dict):
        raise bad_value(name, text, "TYPE,SCALE or TYPE,SCALE,OFFSET")
    return quant_from(name, value)
