"""The words and marks that the text, the tables and the pictures of a trace have in common."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from ..checks import FLOAT32_MAX
from ..hooks import CLAMPED, ROUNDED, SATURATED, WRAPPED
from ..operators.common.exact import Number
from .steps import Step, TracedValue

CHANGE_MARKS = {ROUNDED: "~", SATURATED: "!", WRAPPED: "%", CLAMPED: "|"}
# From the Okabe-Ito palette, which people with colour blindness can tell apart. Each is used half transparent.
CHANGE_COLOURS = {ROUNDED: "#f0e442", SATURATED: "#d55e00", WRAPPED: "#cc79a7", CLAMPED: "#56b4e9"}


def decimal(value: Number) -> str:
    """An exact value to ten significant digits."""
    if not isinstance(value, float) and abs(value) > FLOAT32_MAX:  # it may be too large for a Python float
        return f"{Decimal(int(value)):.10g}"
    return f"{float(value):.10g}"


def mark(change: str | None) -> str:
    """The character that follows a value which was rounded, saturated, wrapped or clamped."""
    return CHANGE_MARKS.get(change or "", "")


def effect(change: str | None, ideal: Number, result: TracedValue) -> str:
    """What an instruction did to one lane beyond its formula, such as "rounded from 11.5, a tie"."""
    if change is None:
        return ""
    is_tie = change == ROUNDED and result.dtype.kind != "f" and ideal % 1 == 0.5
    return f"{change} from {decimal(ideal)}" + (", a tie" if is_tie else "")


def lane_text(value: TracedValue) -> str:
    """A lane's value. A float has as many digits as tell it from its neighbours, since a tie depends on the last."""
    return str(value).removesuffix(".0")


def step_name(step: Step) -> str:
    """The instruction's name, with a star if it is a composite."""
    return step.name + "*" * step.is_composite


def changes_in(steps: Iterable[Step]) -> list[str]:
    """The kinds of change that any lane went through."""
    present = {change for step in steps for change in step.lane_changes}
    return [change for change in CHANGE_MARKS if change in present]


def legend(changes: Iterable[str | None]) -> list[str]:
    """The line that explains the marks of these changes, or no line if there are none."""
    present = set(changes)
    entries = [f"{sign} {change}" for change, sign in CHANGE_MARKS.items() if change in present]
    return ["  ".join(entries)] if entries else []


def composites_note(steps: Iterable[Step]) -> list[str]:
    """The line that says what each starred composite stands for, or no line if there are none."""
    notes = dict.fromkeys(
        f"{step.name} is {' + '.join(part.name for part in step.parts) or 'not one instruction'}"
        for step in steps
        if step.is_composite
    )
    return ["* on Neon, " + "; ".join(notes)] if notes else []


def elements(first: int, end: int) -> str:
    """The phrase for the elements from `first` up to but not including `end`, such as "elements 0 to 15"."""
    return f"element {first}" if end - first == 1 else f"elements {first} to {end - 1}"


def aligned(rows: Sequence[Sequence[str]], align: str, gap: str = "  ") -> list[str]:
    """A table as lines of text. The first column is aligned left, and the others as `align` says: "<" or ">"."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = [[f"{cell:{align if i else '<'}{widths[i]}}" for i, cell in enumerate(row)] for row in rows]
    return [gap.join(row).rstrip() for row in cells]
