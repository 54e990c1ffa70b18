"""Telling the files that an earlier run wrote from the user's own, when `--force` writes into the same folder.

A name proves nothing, since a user may well have an `x.npy`. So each folder that acl_ref writes has a JSON description
with the SHA-256 checksum of every other file that it wrote there.
"""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .atomic import files_below
from .c_header import FIRST_WORDS, HEADER_FILE
from .read_case import CASE_FILE, MAX_JSON_BYTES

LAYER_FILE = "layer.json"  # describes an exported layer that is not one operator's call
OUTPUTS_FILE = ".outputs.json"  # describes a model's outputs


def write_description(
    path: Path, description: Mapping[str, Any], to_plain: Callable[[Any], object] | None = None
) -> None:
    """Write a folder's JSON description, with the checksums of the files beside it. Call this last.

    `to_plain` converts the values that JSON cannot hold.
    """
    checksums = {name: _checksum(path.parent / name) for name in files_below(path.parent)}
    derived = {**description.get("derived", {}), "sha256": checksums}
    text = json.dumps({**description, "derived": derived}, indent=2, default=to_plain)
    text = re.sub(r"\[\n[-+\d.e,\s]*\]", _on_one_line, text)
    path.write_bytes(f"{text}\n".encode())


def _on_one_line(list_of_numbers: re.Match[str]) -> str:
    """A JSON list of numbers without the line breaks that indenting gave it."""
    return json.dumps(json.loads(list_of_numbers[0]))


def files_written_earlier(folder: Path, *descriptions: str) -> set[str]:
    """The names of those of the `descriptions` that acl_ref wrote, and of the files they list that are unchanged."""
    ours: set[str] = set()
    for description in descriptions:
        if checksums := _recorded_checksums(folder / description):
            listed = checksums.keys() & files_below(folder)  # so a description cannot name a file elsewhere
            ours |= {description, *(name for name in listed if _checksum(folder / name) == checksums[name])}
    return ours


def files_of_old_case(folder: Path) -> set[str]:
    """The names of the files that acl_ref provably wrote for the case or the layer that is in `folder`."""
    ours = files_written_earlier(folder, CASE_FILE, LAYER_FILE)
    # A case from version 0.2.0 has no checksums, but its header must go, or a harness would use its stale values.
    if not ours and start_of(folder / HEADER_FILE, len(FIRST_WORDS)) == FIRST_WORDS.encode():
        return {HEADER_FILE}
    return ours


def _recorded_checksums(description: Path) -> dict[str, str]:
    """The checksum of each file that a description lists, by name."""
    try:
        return dict(json.loads(start_of(description, MAX_JSON_BYTES))["derived"]["sha256"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}  # a description that is missing, damaged or written by hand proves nothing


def _checksum(path: Path) -> str:
    """A file's SHA-256 checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def start_of(path: Path, size: int) -> bytes:
    """The first `size` bytes of a file, or no bytes if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)
