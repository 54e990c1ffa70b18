"""Numbers in hexadecimal or decimal text, as simulators, printf and spreadsheets write them."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any, NoReturn

import numpy as np

from ..checks import Array, Dtype
from ..errors import BadFileError

# A spreadsheet's #N/A or #DIV/0! is a bad value, not a comment.
_COMMENT = re.compile(r"(?://|#(?![A-Z]+[/!?]))[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SEPARATORS = str.maketrans(dict.fromkeys(",;|[]{}()\"'\ufeff\x1a", " ") | {"\N{MINUS SIGN}": "-"})
_WORD = re.compile(r"\S+")
_TITLE_LINES = 5


def _hex_reader(dtype: Dtype) -> Callable[[str], int]:
    """Reads bit patterns. A negative value may come sign-extended, as printf("%x") writes an int8."""
    size = 1 << 8 * dtype.itemsize

    def read(word: str) -> int:
        value = int(word, 16)
        if 0 <= value < size:
            return value
        if dtype.kind == "i" and any(-size // 2 <= value - width < 0 for width in (0, 2**16, 2**32, 2**64)):
            return value % size
        raise ValueError(word)

    return read


def _decimal_reader(dtype: Dtype) -> Callable[[str], Any]:
    as_bits, bits = _hex_reader(dtype), np.dtype(f"u{dtype.itemsize}")
    limits = None if dtype.kind == "f" else np.iinfo(dtype)
    low, high = (limits.min, limits.max) if limits else (0, 0)

    def read(word: str) -> Any:
        if "x" in word or "X" in word:
            return float.fromhex(word) if not limits and "p" in word.lower() else bits.type(as_bits(word)).view(dtype)
        value = float(word)
        if limits and not (value.is_integer() and low <= value <= high):
            raise ValueError(word)
        return value

    return read


class _Text:
    def __init__(self, name: str, text: str) -> None:
        # Comments and separators become spaces, so that every value keeps its line and column.
        self.name = name
        if "/" in text or "#" in text:
            text = _COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
        self.text = text.translate(_SEPARATORS)
        self.words = self.text.split()

    def fail(self, word: int, problem: str) -> NoReturn:
        found = next(islice(_WORD.finditer(self.text), word, None))
        line, column = (
            self.text.count("\n", 0, found.start()) + 1,
            found.start() - self.text.rfind("\n", 0, found.start()),
        )
        raise BadFileError(f"{self.name}, line {line}, column {column}: {found[0][:40]!r} {problem}")

    def title_words(self, count: int) -> int:
        """How many words the leading lines hold, if each has text in it and exactly `count` values follow."""
        words, is_address = 0, re.compile(r"(?<!\S)@").findall
        values = len(self.words) - (len(is_address(self.text)) if "@" in self.text else 0)
        for line in self.text.lstrip().split("\n", _TITLE_LINES)[:_TITLE_LINES]:
            if values - words <= count or (line.split() and not re.search(r"[^-+.\s\da-fA-FxX_@]", line)):
                break
            words += len(line.split())
        return words if values - words == count else 0

    def is_hexadecimal(self, start: int, dtype: Dtype) -> bool:
        """For a file whose name does not say. Hex dumps have two digits for each byte."""
        digits = 2 * dtype.itemsize
        if not all(len(word) == digits for word in islice(self.words, start, None)):
            return False
        joined = "".join(self.words[start:])
        if not re.fullmatch(r"[\da-fA-F]+", joined):
            return False
        if joined.isdigit() and (padded := [i for i in range(start, len(self.words)) if self.words[i][0] == "0"]):
            if all(int(word) < 10 for word in self.words[start:]) and dtype.kind != "f":
                return False  # the same either way
            self.fail(padded[0], "could be hexadecimal or decimal; name the file .hex or .dec, or pass the format")
        return not joined.isdigit()


def read_text(name: str, content: str, dtype: Dtype, count: int, form: str | None) -> Array:
    """`form` is "hex", "decimal", or None to tell from the content."""
    text = _Text(name, content)
    start = text.title_words(count)
    is_hex = form == "hex" or (form is None and text.is_hexadecimal(start, dtype))
    read = _hex_reader(dtype) if is_hex else _decimal_reader(dtype)
    places = _without_addresses(text, start) if is_hex and "@" in text.text else range(start, len(text.words))
    words = text.words[start:] if isinstance(places, range) else [text.words[place] for place in places]
    values = dict.fromkeys(words)  # 8-bit dumps repeat few words
    for word in values:
        try:
            values[word] = read(word)
        except (ValueError, OverflowError):
            text.fail(
                places[words.index(word)], f"is not a {'hexadecimal' if is_hex else 'decimal'} {_range_of(dtype)}"
            )
    if len(words) != count:
        counts = f"the file has {len(words):,} values, but {count:,} are needed"
        if not words:
            raise BadFileError(f"{name}: {counts}")
        if len(words) > count:
            text.fail(places[count], f"is the first value too many: {counts}")
        text.fail(places[-1], f"is the last value: {counts}")
    array = np.fromiter(map(values.__getitem__, words), f"u{dtype.itemsize}" if is_hex else np.float64, count)
    with np.errstate(over="ignore"):
        return array.view(dtype) if is_hex else array.astype(dtype)


def _without_addresses(text: _Text, start: int) -> list[int]:
    """The places of the words that are values. $readmemh's @address marks must each name the next value."""
    places: list[int] = []
    for place, word in enumerate(islice(text.words, start, None), start):
        if word[0] != "@":
            places.append(place)
        elif word[1:].lstrip("0").lower() != f"{len(places):x}".lstrip("0"):
            text.fail(place, f"is an address, but value {len(places):#x} comes next; gaps are not allowed")
    return places


def _range_of(dtype: Dtype) -> str:
    return f"{dtype} value" + ("" if dtype.kind == "f" else f" ({np.iinfo(dtype).min} to {np.iinfo(dtype).max})")
