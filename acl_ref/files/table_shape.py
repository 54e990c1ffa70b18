"""Whether the rows of a text dump agree with the shape of the tensor that it should hold.

Values are always read in C order. Line ends mostly mean nothing, since programs wrap long lists wherever they like. But
a table that was saved transposed has the right number of values in the wrong order, and only its rows show that.
"""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from ..geometry import Shape
from .names import file_error
from .text_layout import DumpText, words_in

_SPREADSHEET_SUFFIXES = (".csv", ".tsv")
_INNERMOST_BRACKETS = re.compile(r"[\[{]([^\[\]{}]*)[\]}]")


def require_fitting_rows(path: Path, text: DumpText, shape: Shape, is_input: bool) -> None:
    """Raise a BadFileError if the text is a table whose rows contradict `shape`. It has the right number of values."""
    lengths = [length for length in shape if length != 1]
    if len(lengths) < 2 or not text.words:
        return
    source = text.source_of_values()
    bracketed = _INNERMOST_BRACKETS.findall(source)
    if len(bracketed) == 1:
        return  # one flat list, whatever its lines
    columns = len(words_in(bracketed[0]) if bracketed else text.first_row())
    if columns in (0, 1) or len(text.words) % columns or columns in _row_lengths(lengths):
        return
    rows = len(text.words) // columns

    if bracketed:
        contradicts = True  # brackets state the rows outright
    elif rows == lengths[-1] or columns == shape[0]:
        # The table is the transposed matrix. But an image's values, 8 or 16 to a line, often look like that by chance.
        # A misread output cannot pass, so only an input has to be refused for that.
        contradicts = len(lengths) == 2 or is_input
    else:
        may_be_wrapped = columns % lengths[-1] == 0 or lengths[-1] % columns == 0
        contradicts = path.suffix.lower() in _SPREADSHEET_SUFFIXES and not may_be_wrapped
    if contradicts and _all_have(columns, bracketed or source.split("\n")):
        raise file_error(
            path,
            f"is a table of {rows:,} rows of {columns:,} values, but the shape {shape} has rows of {lengths[-1]:,}."
            " Transpose the table if it needs that; if its values are in C order already, put one on each line",
        )


def _row_lengths(lengths: list[int]) -> list[int]:
    """The lengths that a row has if the tensor is saved as a matrix: the products of its last few axes."""
    return [math.prod(lengths[axis:]) for axis in range(len(lengths))]


def _all_have(columns: int, rows: Iterable[str]) -> bool:
    """Whether every row that is not empty has so many values."""
    return all(len(words_in(row)) in (0, columns) for row in rows)
