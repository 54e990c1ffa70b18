"""Which part of a text dump holds the values, and which is a title, a closing line or the code around an array.

One rule decides what may be skipped: it must not be able to pass for values. So each number in it follows a word and
a space, as in "Layer 3 output", and it has fewer numbers than the tensor has elements.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import BadFileError

# A spreadsheet's #N/A or #DIV/0! is a bad value, not a comment.
_COMMENT = re.compile(r"(?://|#(?![A-Z]+[/!?]))[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")
# What a serial terminal or a logger puts at the start of each line.
_TIMESTAMP = re.compile(
    r"""^[ \t]* (?:
      [\[(]? (?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ T_])? \d{1,2}:\d\d:\d\d      # [2024-03-01 10:30:00
      (?:[.,][\d,]+(?=\]) | [.:]\d+)? (?:Z|[-+]\d\d:\d\d)? [\])]?           # .123]
      (?:\ ?(?:->|[:>]))? (?:\ <\w+>\ \w+:)?                               # Arduino's arrow, Zephyr's level and module
    | \[\ *\d+\.\d+\] (?=[ \t]+[-+\w])                                     # seconds since boot, as in [  1.250000]
    | [IWEDV]\ \(\d+\)\ \w+:                                               # ESP-IDF's I (1250) main:
    )""",
    re.MULTILINE | re.VERBOSE,
)
# A simulator's last words, such as "tb.v:12: $finish called at 340 (1s)". They have numbers, but never values.
_END_OF_SIMULATION = re.compile(r"(?![-+]?[\da-fxz_]+[\s,]).*\$(?:finish|stop)\b|Time: .* Iteration: ", re.IGNORECASE)
_SEPARATORS = str.maketrans(dict.fromkeys(",;|[]{}()\"'`\ufeff\x1a", " "))
_LONE_IN_PARENTHESES = re.compile(r"\([\d.]+\)")
_COMMA_IN_A_NUMBER = re.compile(r'\d,\d[\d.]*[;\t]|"[-+]?\d+,\d')
_LONE_UNKNOWN = re.compile(r"\b[xzXZ]\b")
_LINE = re.compile(r"[^\n]+")
_WORD = re.compile(r"\S+")

# An array as a program prints or declares it: `out[4] = {1`, `array([[1` or `"y": [1`.
_ARRAY_START = re.compile(r"(?:[=:]|\w\()\s*([\[{])(?=[\s\[{]*[-+.]*(?:\d|nan|inf))", re.IGNORECASE)
_BRACKET = re.compile(r"[\[\]{}]")
# Numbers that belong to the code around an array.
_NUMBER_IN_CODE = re.compile(
    r"""(?:\[[\w *]*\]\ *){1,32} (?:=\s*(?=\{) | (?=\w*_attribute_))  # out[2][2] =
    | (?:shape|size|len)\ *[=:]\ * (?:\([\d,\ ]*\) | \d+)            # shape=(2, 2) and out_len = 4
    | align(?:as|ed)?\ *\(\d+\)                                      # alignas(16)
    | ^(?:In\ |Out)\[\d+\]:                                          # IPython's prompts
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)

# What could be a value, even a bad one: 12, 4o, nan, #N/A, or a simulator's unknown xx. 3x3 is a name.
_NUMBER = r"[-+.]*(?![1-9]\d*x\d)\d[\w.]*(?:(?<=[ep])[-+]\d+f?)?|[-+]?(?:nan|inf|infinity)|#\S+|xx+|zz+"
_TITLE_WORD = re.compile(r"(?:[^\s,;|\[\]{}()\"'=:\ufeff\x1a]|(?<=\d):(?=\d))+")  # 10:30 is one word
_AFTER_A_WORD = re.compile(r"(?<=[^\W\d_] )")


class TextRange(NamedTuple):
    """The characters from `start` up to, but without, `end`."""

    start: int
    end: int


def _blank(found: re.Match[str]) -> str:
    """Spaces to replace a match with, so that the rest of the text keeps its lines and columns."""
    return re.sub(r"[^\n]", " ", found[0])


def words_in(text: str) -> list[str]:
    """Split text at white space and at the other characters that separate values."""
    return text.translate(_SEPARATORS).split()


class DumpText:
    """A text dump, parted into the `words` that are values and the `skipped` lines around them.

    `name` is the file's name for messages, and `count` the number of values that it should hold. `hexadecimal` is a
    pattern for the values that may begin with a letter, or None if none may.
    """

    def __init__(self, name: str, content: str, count: int, hexadecimal: str | None) -> None:
        self.name = name
        self._number = re.compile(f"{_NUMBER}|{hexadecimal}" if hexadecimal else _NUMBER, re.IGNORECASE)
        content = _COLOUR_CODE.sub(_blank, content).replace("\N{MINUS SIGN}", "-")
        self.timestamps = 0  # how many lines had one
        if ":" in content or "[" in content:  # a quick test, which spares most large files the search
            content, self.timestamps = _TIMESTAMP.subn(_blank, content)
        self._text = _COMMENT.sub(_blank, content)
        self._find_values(count)
        # A lone x is taken for a column's title, unless values are missing without it. Then it is an unknown value.
        if len(self.words) < count and _LONE_UNKNOWN.search(self._text):
            self._number = re.compile(f"{self._number.pattern}|[xz]", re.IGNORECASE)
            self._find_values(count)
        if lone := _LONE_IN_PARENTHESES.search(self._text, *self._values):
            raise self._error_at(lone.start(), lone[0], "could be a spreadsheet's negative number; use a minus sign")

    def _find_values(self, count: int) -> None:
        """Work out which part of the text holds the values, and split that into `words`."""
        self._values = self._printed_array(count) or self._between_title_and_closing_lines(count)
        self._value_text = self.source_of_values().translate(_SEPARATORS)
        self.words = self._value_text.split()

    def error(self, word: int, problem: str) -> BadFileError:
        """An error about one of `words`, with its line and column."""
        found = next(found for index, found in enumerate(_WORD.finditer(self._value_text)) if index == word)
        return self._error_at(self._values.start + found.start(), found[0], problem)

    def _error_at(self, position: int, word: str, problem: str) -> BadFileError:
        """An error about a word, with the line and column of this position in the text."""
        line, column = self._text.count("\n", 0, position) + 1, position - self._text.rfind("\n", 0, position)
        return BadFileError(f"{self.name}, line {line}, column {column}: {word[:40]!r} {problem}")

    def source_of_values(self) -> str:
        """The part of the text that holds the values, with its separators and brackets."""
        return self._text[self._values.start : self._values.end]

    def rows(self) -> list[list[str]]:
        """The `words` of each line that has any."""
        return [row for line in self._value_text.split("\n") if (row := line.split())]

    def first_row(self) -> list[str]:
        """The `words` of the first line that has any."""
        return self._value_text.lstrip().partition("\n")[0].split()

    def may_have_commas_in_numbers(self) -> bool:
        """Whether the text looks like a spreadsheet's with decimal commas, as in 1,5;2,5."""
        return _COMMA_IN_A_NUMBER.search(self._text, *self._values) is not None

    def skipped(self) -> Iterator[str]:
        """A description of each line, or part of one, that holds words but was not read."""
        for start, end in self._around(self._values):
            first_line = self._text.count("\n", 0, start) + 1
            for number, line in enumerate(self._text[start:end].split("\n"), first_line):
                if re.search(r"\w", line):
                    yield f"line {number}: {line.strip()[:80]!r}"

    def _around(self, values: TextRange) -> tuple[TextRange, TextRange]:
        """The text before the values, and the text after them."""
        return TextRange(0, values.start), TextRange(values.end, len(self._text))

    def _printed_array(self, count: int) -> TextRange | None:
        """The inside of the brackets, if the file is one printed array with no values outside it."""
        opening = _ARRAY_START.search(self._text) if any(mark in self._text for mark in "=:(") else None
        if opening is None:
            return None
        depth = 0
        for bracket in _BRACKET.finditer(self._text, opening.start(1)):
            depth += 1 if bracket[0] in "[{" else -1
            if depth == 0:
                break
        else:
            return None
        values = TextRange(opening.start(1), bracket.end())
        code = self._text[: values.start + 1] + "\n" + self._text[values.end :]
        numbers = self._numbers_in_title(_NUMBER_IN_CODE.sub(_blank, code))
        return values if numbers is not None and numbers < count else None

    def _between_title_and_closing_lines(self, count: int) -> TextRange:
        """From the first line that may hold values to the last."""
        start, end, numbers_so_far = len(self._text), len(self._text), 0
        for line in _LINE.finditer(self._text):
            numbers = self._numbers_in_title(line[0])
            if numbers is None or numbers_so_far + numbers >= count:
                start = line.start()
                break
            numbers_so_far += numbers
        while end > start:
            line_start = max(self._text.rfind("\n", start, end), start)
            last_line = self._text[line_start:end].strip()
            numbers = 0 if _END_OF_SIMULATION.match(last_line) else self._numbers_in_title(last_line)
            if numbers is None or numbers_so_far + numbers >= count:
                break
            end, numbers_so_far = line_start, numbers_so_far + numbers
        return TextRange(start, end)

    def _numbers_in_title(self, text: str) -> int | None:
        """How many numbers `text` mentions, or None if it is no title, because a number does not follow a word."""
        numbers, last_was_number = 0, False
        for word in _TITLE_WORD.finditer(text):
            is_number = self._number.fullmatch(word[0]) is not None
            if is_number and (last_was_number or not _AFTER_A_WORD.match(text, word.start())):
                return None
            numbers, last_was_number = numbers + is_number, is_number
        return numbers
