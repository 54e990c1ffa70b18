"""Showing the name of a user's file in a report or an error."""

from pathlib import Path

from ..errors import BadFileError


def printable(name: str | Path) -> str:
    """The name with each control character spelt out, as in `\\n`, so it cannot act on a terminal or end a line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(name))


def file_error(path: str | Path, problem: object) -> BadFileError:
    """An error that names a file, and then says what is wrong with it."""
    return BadFileError(f"{printable(path)}: {problem}")


def printable_lines(text: str) -> str:
    """Like `printable`, for a whole report: its line ends stay."""
    return "\n".join(line if line.isprintable() else printable(line) for line in text.split("\n"))
