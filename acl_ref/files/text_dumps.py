"""Numbers in hexadecimal or decimal text, as simulators, programs, debuggers and spreadsheets write them."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import islice

import numpy as np

from ..checks import Array, Dtype
from ..errors import BadFileError
from .needed import Needed
from .text_layout import DumpText

_HEX_WORD = r"@?[-+]?[\da-f][\da-f_]*"
# C's 1.5f and 7u. Without a point or an exponent, 1f would be hexadecimal.
_WITH_C_SUFFIX = re.compile(r"(.*[.p].*?|[-+]?\d+e[-+]?\d+)f|(.*[\da-f])(?:ul{0,2}|l{1,2}u?)", re.IGNORECASE)
_MAX_NOTES = 10


def read_text(name: str, content: str, dtype: Dtype, needed: Needed, form: str | None) -> tuple[Array, list[str]]:
    """The values, and a note on each skipped line. `form` is "hex", "decimal", or None to tell from the content."""
    text, is_hex = _with_base(name, content, dtype, needed.values, form)
    has_addresses = is_hex and "@" in content
    places = _places_without_addresses(text) if has_addresses else range(len(text.words))
    words = [text.words[place] for place in places] if has_addresses else text.words

    read = _hex_reader(dtype) if is_hex else _decimal_reader(dtype)
    values: dict[str, float] = {}
    for word in dict.fromkeys(words):  # 8-bit dumps repeat few words
        try:
            values[word] = read(word)
        except (ValueError, ArithmeticError):
            raise _unreadable(text, places[words.index(word)], dtype, needed.values, is_hex) from None
    if not needed.allows(len(words)):
        raise _wrong_count(text, places, needed, guessed_hex=is_hex and form is None)

    numbers, count = map(values.__getitem__, words), len(words)
    if is_hex:
        array = np.fromiter(numbers, f"u{dtype.itemsize}", count).view(dtype)
    elif dtype.kind == "f":
        array = _as_printed_from(np.fromiter(numbers, np.float64, count), dtype)
    else:
        array = np.fromiter(numbers, dtype, count)
    return array, _notes(text)


def _with_base(name: str, content: str, dtype: Dtype, count: int, form: str | None) -> tuple[DumpText, bool]:
    """The text, and whether it is hexadecimal. Unless `form` says, that takes two digits for each byte."""
    if form is not None:
        return DumpText(name, content, count, _HEX_WORD if form == "hex" else None), form == "hex"
    digits = 2 * dtype.itemsize
    full_width = re.compile(rf"[\da-fA-F]{{{digits}}}")
    text = DumpText(name, content, count, full_width.pattern)
    if not all(map(full_width.fullmatch, text.words)):
        return DumpText(name, content, count, None), False
    if _has_a_header_over_digits(text):
        text = DumpText(name, content, count, None)
    if not all(map(str.isdigit, text.words)):
        return text, True
    same_either_way = dtype.kind != "f" and all(int(word) < 10 for word in text.words)
    for place, word in enumerate(text.words):
        if word[0] == "0" and not same_either_way:
            raise text.error(place, "could be hexadecimal or decimal; name the file .hex or .dec, or pass the format")
    return text, False


def _has_a_header_over_digits(text: DumpText) -> bool:
    """Numbered columns such as c0,c1 also read as hexadecimal, but are no evidence of it."""
    first_row = text.first_row()
    below = text.words[len(first_row) :]
    if len(first_row) < 2 or not below or not all(map(str.isdigit, below)):
        return False
    letter = first_row[0][0]
    headers = ([f"{letter}{first + column}" for column in range(len(first_row))] for first in (0, 1))
    return letter.isalpha() and first_row in headers


def _places_without_addresses(text: DumpText) -> list[int]:
    """The places of the words that are values. $readmemh's @address marks must each name the next value."""
    places: list[int] = []
    for place, word in enumerate(text.words):
        if word[0] != "@":
            places.append(place)
        elif word[1:].lstrip("0").lower() != f"{len(places):x}".lstrip("0"):
            raise text.error(place, f"is an address, but value {len(places):#x} comes next; gaps are not allowed")
    return places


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


def _decimal_reader(dtype: Dtype) -> Callable[[str], float]:
    read_bits, bits = _hex_reader(dtype), np.dtype(f"u{dtype.itemsize}")
    is_float = dtype.kind == "f"
    low, high = (0, 0) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)

    def read(word: str) -> float:
        word = word.lower()
        if word[-1] in "ful" and len(word) < 100 and (literal := _WITH_C_SUFFIX.fullmatch(word)):
            word = literal[1] or literal[2]
        if "x" in word:
            return float.fromhex(word) if is_float and "p" in word else bits.type(read_bits(word)).view(dtype).item()
        if is_float:
            return float(word)
        value = Decimal(word)  # a float would lose the low bits of an int64
        if not low <= value <= high or value != int(value):
            raise ValueError(word)
        return int(value)

    return read


@np.errstate(all="ignore")
def _as_printed_from(numbers: Array, dtype: Dtype) -> Array:
    """The values of `dtype` that print as `numbers`: 0.1 is the float16 nearest to 0.1.

    No float16 prints as 2049. Rounding such a number would hide a missing conversion, so it stays, in a float64 array.
    """
    nearest = numbers.astype(dtype)
    # Printing moves a value by at most half a unit of its last digit, so the number is a multiple of a unit this large.
    moved = np.abs(numbers - nearest) - 2 * np.spacing(np.abs(numbers))  # less what parsing may have added
    unit = 10 ** np.ceil(np.log10(2 * moved))
    units = numbers / unit
    is_multiple = np.isfinite(nearest) & np.isclose(units, np.rint(units), rtol=1e-15, atol=0)
    is_printed = (moved <= 0) | ~np.isfinite(numbers) | is_multiple
    # Beside a power of two, the shortest digits that identify a value can be further off.
    is_printed[~is_printed] = nearest[~is_printed].astype(str).astype(np.float64) == numbers[~is_printed]
    return nearest if is_printed.all() else np.where(is_printed, nearest, numbers)


def _notes(text: DumpText) -> list[str]:
    skipped = text.skipped()
    notes = [f"{text.name}: skipped {line}" for line in islice(skipped, _MAX_NOTES)]
    if more := sum(1 for _ in skipped):
        notes.append(f"{text.name}: skipped {more:,} more lines of text")
    return notes


def _unreadable(text: DumpText, place: int, dtype: Dtype, count: int, is_hex: bool) -> BadFileError:
    problem = f"is not a {'hexadecimal' if is_hex else 'decimal'} {dtype} value"
    if dtype.kind != "f":
        problem += f" ({np.iinfo(dtype).min} to {np.iinfo(dtype).max})"
    if len(text.words) > count and place < len(text.first_row()) and text.words[place][0].isalpha():
        problem += "; its line may hold values, so it is not skipped. Start a title like that with #, or remove a label"
    return text.error(place, problem)


def _wrong_count(text: DumpText, places: Sequence[int], needed: Needed, guessed_hex: bool) -> BadFileError:
    problem, count = f"the file has {len(places):,} values, but {needed} are needed", needed.values
    if skipped := next(text.skipped(), None):
        problem += f" (skipped {skipped})"
    if not places:
        return BadFileError(f"{text.name}: {problem}")
    if len(places) < count or needed.any_multiple:
        return text.error(places[-1], f"is the last value: {problem}")
    first_row = text.first_row()
    is_one_row_over = len(places) - len(first_row) == count
    if text.may_have_commas_in_numbers():
        problem += ". A comma always separates values; save numbers with a decimal point and no thousands separator"
    elif first_row == [str(column) for column in range(len(first_row))] and len(first_row) < len(places):
        problem += (
            ". The first row is ambiguous: it could be values, or a header of column numbers."
            " With pandas, pass header=False and index=False"
        )
    elif is_one_row_over:
        problem += f". The first row is ambiguous: it reads as {'hexadecimal ' * guessed_hex}values."
        problem += " If it is a header, start it with #"
    return text.error(places[count], f"is the first value too many: {problem}")
