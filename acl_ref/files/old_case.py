"""Telling an old case's files from the user's own, when a new case replaces it."""

import json
from pathlib import Path

from .c_header import FIRST_WORDS, HEADER_FILE
from .read_case import CASE_FILE, MAX_JSON_BYTES


def files_of_old_case(folder: Path) -> set[str]:
    """Only files that are surely ours: those that case.json lists under the names that we give, and our header."""
    listed = set[str]()

    def note_file(fields: dict[str, object]) -> dict[str, object]:
        for name, value in fields.items():
            if isinstance(value, dict) and value.get("file") in (f"{name}.npy", f"{name}.hex"):
                listed.add(value["file"])
        return fields

    try:
        json.loads(_start_of(folder / CASE_FILE, MAX_JSON_BYTES), object_hook=note_file)
    except (ValueError, RecursionError):
        listed.clear()  # a damaged description proves nothing
    has_our_header = _start_of(folder / HEADER_FILE, len(FIRST_WORDS)) == FIRST_WORDS.encode()
    return listed | {HEADER_FILE} if has_our_header else listed


def _start_of(path: Path, size: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)
