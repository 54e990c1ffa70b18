"""An explanation as aligned text, as a register view and as HTML."""

import math
from fractions import Fraction
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from ..diagnosis.mismatches import inputs_at
from ..hooks import CLAMPED, ROUNDED, SATURATED, WRAPPED
from ..operators.common.terms import BEYOND, INPUT, INSERTED, PADDED, Terms
from .trace import Step, TracedValue

if TYPE_CHECKING:
    from .explain import Explanation

_ORIGIN_MARKS = {PADDED: ("p", "padded"), INSERTED: ("i", "inserted"), BEYOND: ("x", "beyond the padding")}
_CHANGE_MARKS = {ROUNDED: "~", SATURATED: "!", WRAPPED: "%", CLAMPED: "|"}
_COLOURS = {ROUNDED: "#e69f0033", SATURATED: "#d55e0044", WRAPPED: "#cc79a744", CLAMPED: "#56b4e944"}
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHANNELS = 8, 16, 3
_HEADINGS = ["step", "operands", "result", "effect"]


def _with_hex(value: TracedValue) -> str:
    return f"{value!s} (0x{int(value.view(f'u{value.itemsize}')):0{2 * value.itemsize}x})"


def _decimal(value: TracedValue) -> str:
    return f"{float(value):.10g}"


def _effect(step: Step) -> str:
    if step.change is None:
        return ""
    tie = step.change == ROUNDED and step.result.dtype.kind != "f" and step.ideal % 1 == 0.5
    return f"{step.change} from {_decimal(step.ideal)}" + (", a tie" if tie else "")


def _step_rows(explanation: "Explanation") -> list[list[str]]:
    return [[s.name, ", ".join(map(_with_hex, s.operands)), _with_hex(s.result), _effect(s)] for s in explanation.steps]


def aligned(rows: list[list[str]], align: str, gap: str = "  ") -> list[str]:
    """The first column is aligned left, and the others as `align` says."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = [[f"{cell:{align if i else '<'}{widths[i]}}" for i, cell in enumerate(row)] for row in rows]
    return [gap.join(row).rstrip() for row in cells]


def _title(e: "Explanation") -> str:
    loop, vector, lane, lanes, _ = e.position
    place = {
        "vector": f"vector {vector}, lane {lane} of {lanes}",
        "leftover": f"leftover loop, element {lane} of {lanes}",
        "scalar": "scalar code, no lanes",
    }[loop]
    return f"{e.call.operator} on {e.call['target']}, element {e.at}: {e.kernel} kernel, {place}"


def _window_lines(window: Terms) -> list[str]:
    values, origins, weights = window.values, window.origins, window.weights

    def cell(value: TracedValue, origin: int, counted: bool) -> str:
        if origin == INPUT:
            return f"{value!s} "
        return (str(value) if counted else "-") + _ORIGIN_MARKS[origin][0]

    lines = []
    for channel in range(min(values.shape[2], _MOST_CHANNELS)):
        rows = []
        for y in range(min(values.shape[0], _MOST_ROWS)):
            row = [f"channel {channel}" if y == 0 and values.shape[2] > 1 else ""]
            row += map(cell, values[y, :_MOST_COLUMNS, channel], origins[y], window.counted[y])
            rows.append(
                row
                if weights is None
                else [*row, " *" if y == 0 else "", *map(str, weights[y, :_MOST_COLUMNS, channel])]
            )
        lines += aligned(rows, ">", " ")
    notes = [f"{letter} = {name}" for origin, (letter, name) in _ORIGIN_MARKS.items() if (origins == origin).any()]
    if np.any(np.greater(values.shape, (_MOST_ROWS, _MOST_COLUMNS, _MOST_CHANNELS))):
        notes.append(f"only the start of {values.size:,} values is shown")
    return [window.title + (f" ({'; '.join(notes)})" if notes else "") + ":", *(f" {line}" for line in lines)]


def _weighted_sum_line(e: "Explanation", window: Terms) -> str:
    factors = [
        f"({name} {'+' if n < 0 else '-'} {abs(n)})" if n else name
        for name, n in zip(("value", "weight"), window.offsets, strict=True)
    ]
    return f"sum of {' * '.join(factors)} = {e.loaded[0]!s}"


def start(e: "Explanation") -> list[str]:
    """What the kernel starts from."""
    describe, lines = e.call.definition.describe, _window_lines(e.window) if e.window else []
    if describe:
        return lines + describe(e.plan, e.at, e.loaded)
    if e.window:
        return lines if e.window.weights is None else [*lines, _weighted_sum_line(e, e.window)]
    return [", ".join(f"{name} = {value:.9g}" for name, value in inputs_at(e.call, e.plan, e.at).items())]


def exact_text(e: "Explanation") -> str:
    is_fraction = isinstance(e.exact, Fraction) and e.exact.denominator > 1
    return f"{e.exact} = {_decimal(e.exact)}" if is_fraction else _decimal(e.exact)


def _conclusion(e: "Explanation") -> str:
    unit = "" if e.result.dtype.kind == "f" else " steps"
    error = f"; error {float(e.error):+.7g}{unit}" if math.isfinite(e.error) else ""
    return f"result {e.result!s}; exact {exact_text(e)}{error}"


def _source(e: "Explanation") -> list[str]:
    return [f"follows {e.source}"] if e.source else []


def text(e: "Explanation") -> str:
    table = aligned([_HEADINGS, *_step_rows(e)], "<") if e.steps else []
    return "\n".join([_title(e), *start(e), *table, _conclusion(e), *_source(e)])


def mark(change: str | None) -> str:
    return _CHANGE_MARKS.get(change or "", "")


def legend(changes: set[str | None]) -> str:
    return "  ".join(f"{sign} {change}" for change, sign in _CHANGE_MARKS.items() if change in changes)


def _lane_text(value: TracedValue) -> str:
    return f"{value:.5g}" if value.dtype.kind == "f" else str(value)


def registers(e: "Explanation") -> str:
    if not e.steps:
        return f"{_title(e)}\nno instruction changes this value"
    heading = [f"[{lane}]" if lane == e.position.lane else f"{lane} " for lane in range(len(e.steps[0].lanes))]
    rows = [["lane", *heading], ["input", *(f"{_lane_text(value)} " for value in e.steps[0].inputs)]]
    for step in e.steps:
        marked = (_lane_text(v) + mark(c).ljust(1) for v, c in zip(step.lanes, step.lane_changes, strict=True))
        rows.append([f"{step.name} {step.result.dtype}", *marked])
    present = {change for step in e.steps for change in step.lane_changes}
    return "\n".join([_title(e), *aligned(rows, ">", " "), legend(present)]).rstrip()


def html_row(tag: str, cells: list[str], change: str | None = None) -> str:
    style = "text-align:left;padding:2px 10px" + (";font-family:monospace" if tag == "td" else "")
    shade = f' style="background:{_COLOURS[change]}"' if change else ""
    return f"<tr{shade}>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"


def html_table(rows: str) -> str:
    return f'<table style="border-collapse:collapse">{rows}</table>'


def html(e: "Explanation") -> str:
    rows = "".join(html_row("td", cells, step.change) for cells, step in zip(_step_rows(e), e.steps, strict=True))
    table = html_table(html_row("th", _HEADINGS) + rows) if rows else ""
    before = escape("\n".join(start(e)))
    after = "".join(f"<p>{escape(line)}</p>" for line in (_conclusion(e), *_source(e)))
    return f"<div><p><b>{escape(_title(e))}</b></p><pre>{before}</pre>{table}{after}</div>"
