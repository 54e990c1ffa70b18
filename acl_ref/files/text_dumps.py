"""Numbers in hexadecimal or decimal text, as simulators, programs, debuggers and spreadsheets write them."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from ..checks import Array, Dtype
from ..errors import BadFileError
from ..geometry import Shape
from .names import printable
from .needed import Needed
from .table_shape import require_fitting_rows
from .text_layout import DumpText

_HEX_WORD = r"@?[-+]?[\da-f][\da-f_]*|[\da-fxz][\da-fxz_]+"
_HEX_LETTER = re.compile(r"[a-fA-F]")
_HEX_PREFIX = re.compile(r"0[xX][\da-fA-F]+$")
# Verilog prints x for bits that nothing has set and z for those that nothing drives; in capitals if only some are.
_UNKNOWN_HEX = re.compile(r"(?!0x[\da-f_]+$)(?=.*[xz])[\da-fxz_]+", re.IGNORECASE)
_UNKNOWN_DECIMAL = re.compile(r"(?:0x)?(?:x+|z+)", re.IGNORECASE)
# C's 1.5f and 7u. Without a point or an exponent, 1f would be hexadecimal.
_WITH_C_SUFFIX = re.compile(r"(.*[.p].*?|[-+]?\d+e[-+]?\d+)f|(.*[\da-f])(?:ul{0,2}|l{1,2}u?)", re.IGNORECASE)
_EMPTY_CELL = re.compile(r"^[,;][^,;\n]*\d|\d[,;] *[,;] *[-+\d]", re.MULTILINE)
_MAX_NOTES = 10
_COUNTER_HINT = ". Each line seems to start with a timestamp or an index, which could be values; remove that column"


def read_text(
    path: Path, content: str, dtype: Dtype, shape: Shape, dump_format: str | None, is_input: bool
) -> tuple[Array, list[str]]:
    """The tensor in a text dump, and a note on each line that was skipped.

    `dump_format` is "hex", "decimal", or None to tell from the content. A simulator's unknown values, such as `xx`, are
    an error in an input. In an output they are the masked elements of a masked array.
    """
    needed = Needed.for_shape(shape)
    text, is_hex = _with_base(printable(path), content, dtype, needed.values, dump_format)
    has_addresses = is_hex and "@" in content
    places = _places_without_addresses(text) if has_addresses else range(len(text.words))
    words = [text.words[place] for place in places] if has_addresses else text.words

    read = _hex_reader(dtype) if is_hex else _decimal_reader(dtype)
    unknown_value = _UNKNOWN_HEX if is_hex else _UNKNOWN_DECIMAL
    values: dict[str, float] = {}
    unknown_words: set[str] = set()
    for word in dict.fromkeys(words):  # each distinct word is read once, and 8-bit dumps have few
        try:
            values[word] = read(word)
        except (ValueError, ArithmeticError):
            if is_input or not unknown_value.fullmatch(word):
                raise _unreadable(text, places[words.index(word)], dtype, needed.values, is_hex) from None
            values[word] = 0
            unknown_words.add(word)
    if is_hex and not is_input:
        unknown_words |= _with_an_unknown_second_digit(values, dtype)
    if not needed.allows(len(words)):
        raise _wrong_count(text, places, needed, guessed_hex=is_hex and dump_format is None)

    array = _as_array(map(values.__getitem__, words), dtype, is_hex).reshape(shape)
    if not has_addresses:
        require_fitting_rows(path, text, array.shape, is_input)
    if unknown_words:
        array = np.ma.array(array, mask=[word in unknown_words for word in words])
    return array, _notes(text)


def _with_an_unknown_second_digit(words: Collection[str], dtype: Dtype) -> set[str]:
    """Find the words such as 0x12 whose x is a simulator's unknown digit, and not part of a prefix.

    That is so if every word has two digits for each byte of `dtype`, and some, such as 3412, have no 0x.
    """
    full_width = [word for word in words if len(word) == 2 * dtype.itemsize]
    prefixed = {word for word in full_width if _HEX_PREFIX.match(word)}
    return prefixed if len(prefixed) < len(full_width) == len(words) else set()


def _as_array(numbers: Iterable[float], dtype: Dtype, are_bit_patterns: bool) -> Array:
    """The parsed numbers as a flat array of `dtype`, or of float64 if some are not values of that float type."""
    if are_bit_patterns:
        return np.fromiter(numbers, f"u{dtype.itemsize}").view(dtype)
    if dtype.kind == "f":
        return _as_printed_from(np.fromiter(numbers, np.float64), dtype)
    return np.fromiter(numbers, dtype)


def _with_base(name: str, content: str, dtype: Dtype, count: int, dump_format: str | None) -> tuple[DumpText, bool]:
    """The text split into words, and whether they are hexadecimal.

    Unless `dump_format` says, they are if each has two digits for each byte of `dtype`, and some have letters.
    """
    if dump_format is not None:
        return DumpText(name, content, count, _HEX_WORD if dump_format == "hex" else None), dump_format == "hex"
    # printf("%x") writes a float's bits at full width too, but for those of 0.
    full_width = re.compile(rf"[\da-fA-FxzXZ]{{{2 * dtype.itemsize}}}" + ("|0" if dtype.kind == "f" else ""))
    text = DumpText(name, content, count, full_width.pattern)
    words = set(text.words)
    is_full_width = all(full_width.fullmatch(word) and not _HEX_PREFIX.match(word) for word in words)
    if not is_full_width or _has_a_header_over_digits(text):
        text = DumpText(name, content, count, None)
        words = set(text.words)
    elif any(_HEX_LETTER.search(word) for word in words):
        return text, True

    if doubtful := _may_be_hexadecimal(words, dtype, is_full_width):
        place = next(place for place, word in enumerate(text.words) if word in doubtful)
        raise text.error(place, "could be hexadecimal or decimal; name the file .hex or .dec, or pass the format")
    # A word such as 3X is an unknown value only in hexadecimal.
    has_only_unknown_values = is_full_width and all(map(_UNKNOWN_HEX.fullmatch, words))
    return text, has_only_unknown_values


def _may_be_hexadecimal(words: set[str], dtype: Dtype, is_full_width: bool) -> set[str]:
    """The words of digits alone that look like the output of "%02x" or "%08x", and differ if read that way."""
    digits_only = {word for word in words if word.isascii() and word.isdigit()}
    if is_full_width and dtype.kind == "f":
        return {word for word in digits_only if int(word)}
    is_padded_to_one_width = is_full_width or {len(word) for word in words} in ({4}, {8}, {16})
    is_same_either_way = dtype.kind != "f" and all(int(word) < 10 for word in digits_only)
    if is_padded_to_one_width and not is_same_either_way:
        return {word for word in digits_only if word[0] == "0"}
    return set()


def _has_a_header_over_digits(text: DumpText) -> bool:
    """Whether the first row is like c0,c1 and the rest only digits. Such a header is no sign of hexadecimal values."""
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
    """A function from a word to a bit pattern. It takes sign-extended values, as printf("%x") writes an int8."""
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
    """A function from a word to a value. It raises a ValueError for a word that is not a value of `dtype`."""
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
    """For a report, sentences that say which text was skipped."""
    skipped = text.skipped()
    notes = [f"{text.name}: skipped {line}" for line in islice(skipped, _MAX_NOTES)]
    if more := sum(1 for _ in skipped):
        notes.append(f"{text.name}: skipped {more:,} more lines of text")
    if text.timestamps:
        notes.append(f"{text.name}: skipped a timestamp on {text.timestamps:,} line{'s' * (text.timestamps > 1)}")
    return notes


def _has_a_counter_column(text: DumpText, count: int) -> bool:
    """Whether the text would have `count` values without the first word of each line, and those words only rise."""
    rows = text.rows()
    # Numbers of one style sort by their length and then as text, whatever their base or unit.
    counters = [(len(row[0]), row[0]) for row in rows]
    rises = all(earlier <= later for earlier, later in pairwise(counters))
    return len(rows) > 1 and len(text.words) - len(rows) == count and rises


def _unreadable(text: DumpText, place: int, dtype: Dtype, count: int, is_hex: bool) -> BadFileError:
    """The error for the word at `place`, which is not a value."""
    problem = f"is not a {'hexadecimal' if is_hex else 'decimal'} {dtype} value"
    if dtype.kind != "f":
        problem += f" ({np.iinfo(dtype).min} to {np.iinfo(dtype).max})"
    if _UNKNOWN_DECIMAL.fullmatch(text.words[place]):
        problem += "; only an output may have a simulator's unknown values"
    elif len(text.words) > count and _has_a_counter_column(text, count):
        problem += _COUNTER_HINT
    elif len(text.words) > count and text.words[place][0].isalpha():
        problem += "; its line may hold values, so it is not skipped. Start a title like that with #, or remove a label"
    return text.error(place, problem)


def _wrong_count(text: DumpText, places: Sequence[int], needed: Needed, guessed_hex: bool) -> BadFileError:
    """The error for too few or too many values, with the likely cause if there is one."""
    problem, count = f"the file has {len(places):,} values, but {needed} are needed", needed.values
    if skipped := next(text.skipped(), None):
        problem += f" (skipped {skipped})"
    if not places:
        return BadFileError(f"{text.name}: {problem}")
    if len(places) < count and _EMPTY_CELL.search(text.source_of_values()):
        problem += ". The file has an empty cell, which is not read as 0"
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
    elif _has_a_counter_column(text, count):
        problem += _COUNTER_HINT
    elif is_one_row_over:
        problem += f". The first row is ambiguous: it reads as {'hexadecimal ' * guessed_hex}values."
        problem += " If it is a header, start it with #"
    return text.error(places[count], f"is the first value too many: {problem}")
