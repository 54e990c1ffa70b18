"""Telling an old case's files from the user's own, when a new case replaces it."""

import json
from collections.abc import Iterator
from pathlib import Path

from .c_header import FIRST_WORDS, HEADER_FILE
from .read_case import CASE_FILE, MAX_JSON_BYTES

_SECTIONS = ("arguments", "derived")  # their keys are not part of a file's name


def files_of_old_case(folder: Path) -> set[str]:
    """Only files that are surely ours: those that case.json lists under the names that we give, and our header."""
    try:
        listed = set(_listed(json.loads(_start_of(folder / CASE_FILE, MAX_JSON_BYTES)), ()))
    except (ValueError, RecursionError):
        listed = set()  # a damaged description proves nothing
    has_our_header = _start_of(folder / HEADER_FILE, len(FIRST_WORDS)) == FIRST_WORDS.encode()
    return listed | {HEADER_FILE} if has_our_header else listed


def _listed(value: object, keys: tuple[str, ...]) -> Iterator[str]:
    """We name a file after its place in the description: x.npy, tensors_0.hex, expected_boxes.npy."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _listed(item, (*keys, str(index)))
    elif isinstance(value, dict):
        if value.get("file") in [f"{'_'.join(keys)}.{suffix}" for suffix in ("npy", "hex", "tflite")]:
            yield value["file"]
        for key, item in value.items():
            yield from _listed(item, keys if key in _SECTIONS else (*keys, key))


def _start_of(path: Path, size: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)
