"""The trace of one element as text and as HTML."""

from __future__ import annotations

import math
from fractions import Fraction
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from ..diagnosis.mismatches import inputs_at
from ..operators.common.terms import BEYOND, INPUT, INSERTED, PADDED, Terms
from .steps import TracedValue
from .wording import CHANGE_COLOURS, aligned, composites_note, decimal, effect, step_name

if TYPE_CHECKING:
    from .explain import Explanation

_ORIGIN_MARKS = {PADDED: ("p", "padded"), INSERTED: ("i", "inserted"), BEYOND: ("x", "beyond the padding")}
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHANNELS = 8, 16, 3  # of a window that are shown
_HEADINGS = ["step", "operands", "result", "effect"]


def text(trace: Explanation) -> str:
    """The whole trace: what the kernel starts from, a table of its instructions, and the error of its result."""
    table = aligned([_HEADINGS, *_step_rows(trace)], "<") if trace.steps else []
    return "\n".join([title(trace), *start(trace), *table, *_closing(trace)])


def html(trace: Explanation) -> str:
    """What `text` says, with the table's rows coloured by their effect, and then the picture of the lanes."""
    rows = [html_row("td", cells, step.change) for cells, step in zip(_step_rows(trace), trace.steps, strict=True)]
    table = html_table(html_row("th", _HEADINGS) + "".join(rows)) if rows else ""
    before = escape("\n".join(start(trace)))
    after = "".join(f"<p>{escape(line)}</p>" for line in _closing(trace))
    lanes = trace.svg() if trace.steps and trace.position.loop != "scalar" else ""
    return f"<div><p><b>{escape(title(trace))}</b></p><pre>{before}</pre>{table}{after}{lanes}</div>"


def html_row(tag: str, cells: list[str], change: str | None = None) -> str:
    """A table row of `tag` cells, "th" or "td", in the colour of `change`. The cells' text is escaped."""
    style = "text-align:left;padding:2px 10px" + (";font-family:monospace;white-space:nowrap" if tag == "td" else "")
    shade = f' style="background:{CHANGE_COLOURS[change]}55"' if change else ""
    return f"<tr{shade}>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"


def html_table(rows: str) -> str:
    """A table of rows from `html_row`, which scrolls sideways if it is too wide."""
    return f'<div style="overflow-x:auto"><table style="border-collapse:collapse">{rows}</table></div>'


def title(trace: Explanation) -> str:
    """The operator, the target and the element, and the kernel and the lane that compute it."""
    loop, vector, lane, lanes, _ = trace.position
    place = {
        "vector": f"vector {vector}, lane {lane} of {lanes}",
        "leftover": f"leftover loop, element {lane} of {lanes}",
        "scalar": "scalar code, no lanes",
    }[loop]
    return f"{trace.call.operator} on {trace.call['target']}, element {trace.at}: {trace.kernel} kernel, {place}"


def start(trace: Explanation) -> list[str]:
    """The lines that say what the kernel starts from: the input elements, or a window and its sum."""
    describe, window = trace.call.definition.describe, trace.window
    lines = _window_lines(window) if window else []
    if describe:
        return lines + describe(trace.plan, trace.at, trace.loaded)
    if window:
        return lines if window.weights is None else [*lines, _weighted_sum_line(window, trace.loaded[0])]
    return [", ".join(f"{name} = {value:.9g}" for name, value in inputs_at(trace.call, trace.plan, trace.at).items())]


def exact_text(trace: Explanation) -> str:
    """The element's exact value in decimal, after its fraction if it is not a whole number."""
    is_fraction = isinstance(trace.exact, Fraction) and trace.exact.denominator > 1
    return f"{trace.exact} = {decimal(trace.exact)}" if is_fraction else decimal(trace.exact)


def _with_hex(value: TracedValue) -> str:
    """A value followed by its bits, as in "-1 (0xff)"."""
    bits = int(value.view(f"u{value.itemsize}"))
    return f"{value!s} (0x{bits:0{2 * value.itemsize}x})"


def _step_rows(trace: Explanation) -> list[list[str]]:
    """The table's row for each instruction: its name, operands, result and effect."""
    rows = []
    for step in trace.steps:
        operands = ", ".join(map(_with_hex, step.operands))
        rows.append([step_name(step), operands, _with_hex(step.result), effect(step.change, step.ideal, step.result)])
    return rows


def _closing(trace: Explanation) -> list[str]:
    """The result beside the exact value, what the composites stand for, and the code that the kernel follows."""
    unit = "" if trace.result.dtype.kind == "f" else " steps"
    error = f"; error {float(trace.error):+.7g}{unit}" if math.isfinite(trace.error) else ""
    source = [f"follows {trace.source}"] if trace.source else []
    return [f"result {trace.result!s}; exact {exact_text(trace)}{error}", *composites_note(trace.steps), *source]


def _window_cell(value: TracedValue, origin: int, is_counted: bool) -> str:
    """One position of a window, with a letter if it is not from the input, and a dash if it is left out."""
    if origin == INPUT:
        return f"{value!s} "
    letter, _ = _ORIGIN_MARKS[origin]
    return (str(value) if is_counted else "-") + letter


def _window_lines(window: Terms) -> list[str]:
    """The window's values channel by channel, each row followed by its weights."""
    values, origins, weights = window.values, window.origins, window.weights
    lines = []
    for channel in range(min(values.shape[2], _MOST_CHANNELS)):
        rows = []
        for y in range(min(values.shape[0], _MOST_ROWS)):
            row = [f"channel {channel}" if y == 0 and values.shape[2] > 1 else ""]
            row += map(_window_cell, values[y, :_MOST_COLUMNS, channel], origins[y], window.counted[y])
            if weights is not None:
                row += [" *" if y == 0 else "", *map(str, weights[y, :_MOST_COLUMNS, channel])]
            rows.append(row)
        lines += aligned(rows, ">", " ")
    notes = [f"{letter} = {name}" for origin, (letter, name) in _ORIGIN_MARKS.items() if (origins == origin).any()]
    if np.any(np.greater(values.shape, (_MOST_ROWS, _MOST_COLUMNS, _MOST_CHANNELS))):
        notes.append(f"only the start of {values.size:,} values is shown")
    return [window.title + (f" ({'; '.join(notes)})" if notes else "") + ":", *(f" {line}" for line in lines)]


def _weighted_sum_line(window: Terms, total: object) -> str:
    """The line that gives a window's sum of products, with the zero points that are subtracted first."""
    factors = [
        f"({name} {'+' if zero_point < 0 else '-'} {abs(zero_point)})" if zero_point else name
        for name, zero_point in zip(("value", "weight"), window.offsets, strict=True)
    ]
    return f"sum of {' * '.join(factors)} = {total!s}"
