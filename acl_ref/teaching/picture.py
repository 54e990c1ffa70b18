"""A trace's lanes as an SVG picture. It needs no plotting library."""

import math
import textwrap
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from . import wording
from .steps import LoopRun, TracedValue

# In pixels. All text is in one monospaced font, so that its width is known without measuring it.
_FONT_SIZE, _CHARACTER, _ROW, _MARGIN, _PADDING = 12, 7.25, 24, 14, 6
_LEAST_WIDTH, _MOST_WIDTH = 620, 1250  # a notebook would shrink a wider picture until it is hard to read
_INK, _FAINT, _GRID, _INPUT = "#1f2328", "#59636e", "#c9d1d9", "#f0f2f5"
_VECTOR_LOOP, _SCALAR_LOOP = "#0072b2", "#007a5a"


class Stretch(NamedTuple):
    """The elements of a row that one loop computes."""

    lanes: int  # 1 for the leftover loop
    first: int
    end: int

    @property
    def label(self) -> str:
        """The words that name the loop and its elements in the picture's bar."""
        if self.lanes == 1:
            return f"leftover loop: {wording.elements(self.first, self.end)}"
        return f"vector loop, {self.lanes} at a time: {wording.elements(self.first, self.end)}"


class _Cell(NamedTuple):
    text: str
    fill: str
    tooltip: str = ""


class _Line(NamedTuple):
    """A row of a run's table: an input, or the result of an instruction."""

    name: str
    dtype: str
    cells: list[_Cell]


class _Canvas:
    """SVG elements, drawn from the top down. `y` is the top of the next row."""

    def __init__(self, width: float) -> None:
        self.width, self.y = width, float(_MARGIN)
        self._elements: list[str] = []

    def text(self, x: float, text: str, colour: str = _INK, anchor: str = "start", bold: bool = False) -> None:
        """Draw one line of text at `x`, in the current row."""
        style = f'fill="{colour}" text-anchor="{anchor}" pointer-events="none"' + ' font-weight="bold"' * bold
        self._elements.append(f'<text x="{x:.1f}" y="{self.y + 16:.1f}" {style}>{escape(text)}</text>')

    def box(self, x: float, width: float, style: str, height: float = _ROW, tooltip: str = "") -> None:
        """Draw a rectangle from `x` and the top of the current row. `style` holds its SVG attributes."""
        place = f'x="{x:.1f}" y="{self.y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        title = f"<title>{escape(tooltip)}</title>" if tooltip else ""
        self._elements.append(f"<rect {place} {style}>{title}</rect>")

    def paragraph(self, text: str, colour: str = _INK, bold: bool = False) -> None:
        """Draw text that wraps at the canvas's width, and move down past it."""
        for line in textwrap.wrap(text, int(self.width / _CHARACTER)):
            self.text(_MARGIN, line, colour, bold=bold)
            self.y += 18

    def document(self) -> str:
        """All that has been drawn, as an SVG document with a white background."""
        width, height = math.ceil(self.width + 2 * _MARGIN), math.ceil(self.y + _MARGIN)
        size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" style="max-width:100%;height:auto"'
        font = f'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="{_FONT_SIZE}"'
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
        return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *self._elements, "</svg>"])


def picture(title: str, row: Sequence[Stretch], runs: Sequence[LoopRun]) -> str:
    """An SVG document: a bar that shows how the loops share `row`, then a table of each run's lanes, then a legend."""
    tables = [_lines(run) for run in runs]
    lines = [line for table in tables for line in table]
    label_width = _width_of([f"{line.name}  {line.dtype}" for line in lines])
    cell_width = _width_of(["0000", *(cell.text for line in lines for cell in line.cells)])
    columns = max(len(run.column_numbers()) for run in runs)
    while columns > 1 and label_width + cell_width * columns > _MOST_WIDTH:
        columns = math.ceil(columns / 2)
    table_width = label_width + cell_width * columns
    canvas = _Canvas(max(table_width, _LEAST_WIDTH, sum(_width_of([stretch.label]) for stretch in row)))
    canvas.paragraph(title, bold=True)
    if row:
        _draw_row(canvas, row)
    for run, table in zip(runs, tables, strict=True):
        canvas.y += 12
        canvas.paragraph(run.title, _VECTOR_LOOP if run.has_lanes else _SCALAR_LOOP, bold=True)
        every_column = range(len(run.column_numbers()))
        for first in every_column[::columns]:
            _draw_table(canvas, run, table, every_column[first : first + columns], label_width, cell_width)
    _draw_legend(canvas, runs)
    return canvas.document()


def _width_of(texts: Sequence[str]) -> float:
    """The width of a cell that holds any of these texts."""
    return max(map(len, texts)) * _CHARACTER + 2 * _PADDING


def _shade(change: str | None) -> str:
    """The SVG fill of a lane that was rounded, saturated, wrapped or clamped, and white for any other."""
    return f'fill="{wording.CHANGE_COLOURS[change]}" fill-opacity="0.5"' if change else 'fill="white"'


def _plain_line(name: str, lanes: Sequence[TracedValue]) -> _Line:
    """A grey row of the table, for values that no instruction is shown to give, such as an input."""
    return _Line(name, str(lanes[0].dtype), [_Cell(wording.lane_text(value), f'fill="{_INPUT}"') for value in lanes])


def _lines(run: LoopRun) -> list[_Line]:
    """The rows of a run's table: its inputs, each instruction's results, and the final ones if they differ."""
    lines = [_plain_line(name, list(lanes)) for name, lanes in run.inputs.items()]
    for step in run.steps:
        cells = [
            _Cell(wording.lane_text(value) + wording.mark(change), _shade(change), wording.effect(change, ideal, value))
            for value, change, ideal in zip(step.lanes, step.lane_changes, step.lane_ideals, strict=True)
        ]
        lines.append(_Line(wording.step_name(step), str(step.result.dtype), cells))
    return lines if run.ends_in_its_results() else [*lines, _plain_line("result", list(run.results))]


def _draw_row(canvas: _Canvas, row: Sequence[Stretch]) -> None:
    """A bar for the whole row. Each loop gets room for its label, and a share of the rest by its elements."""
    canvas.y += 8
    spare, x = canvas.width - sum(_width_of([stretch.label]) for stretch in row), float(_MARGIN)
    for stretch in row:
        width = _width_of([stretch.label]) + spare * (stretch.end - stretch.first) / row[-1].end
        canvas.box(x, width, f'fill="{_SCALAR_LOOP if stretch.lanes == 1 else _VECTOR_LOOP}" stroke="white"')
        canvas.text(x + width / 2, stretch.label, "white", "middle")
        x += width
    canvas.y += _ROW


def _draw_table(
    canvas: _Canvas, run: LoopRun, lines: Sequence[_Line], columns: range, label_width: float, cell_width: float
) -> None:
    """These columns of a run's table, with the traced lane outlined if it is among them."""
    left, numbers = _MARGIN + label_width, run.column_numbers()
    canvas.text(left - _PADDING, "lane" if run.has_lanes else "element", _FAINT, "end")
    for place, column in enumerate(columns):
        canvas.text(left + (place + 0.5) * cell_width, str(numbers[column]), _FAINT, "middle", bold=column == run.lane)
    canvas.y += _ROW
    top = canvas.y
    for line in lines:
        canvas.text(_MARGIN, line.name)
        canvas.text(left - _PADDING, line.dtype, _FAINT, "end")
        # Where an instruction gives fewer lanes, they share the same width, as they do in a register.
        share = len(line.cells) / len(numbers)
        cells = line.cells[math.ceil(columns.start * share) : math.ceil(columns.stop * share)]
        for place, cell in enumerate(cells):
            width = cell_width * len(columns) / len(cells)
            canvas.box(left + place * width, width, f'{cell.fill} stroke="{_GRID}"', tooltip=cell.tooltip)
            canvas.text(left + (place + 0.5) * width, cell.text, anchor="middle")
        canvas.y += _ROW
    if run.lane is not None and run.lane in columns and len(numbers) > 1:
        height, canvas.y = canvas.y - top, top
        outline = f'fill="none" stroke="{_INK}" stroke-width="2"'
        canvas.box(left + columns.index(run.lane) * cell_width, cell_width, outline, height)
        canvas.y += height


def _draw_legend(canvas: _Canvas, runs: Sequence[LoopRun]) -> None:
    """Draw the key to the colours and marks that these runs use, and the note on their composites."""
    steps = [step for run in runs for step in run.steps]
    if changes := wording.changes_in(steps):
        canvas.y += 12
        x = float(_MARGIN)
        for change in changes:
            text = f"{wording.mark(change)} {change}"
            canvas.box(x, _width_of([text]), f'{_shade(change)} stroke="{_GRID}"')
            canvas.text(x + _PADDING, text)
            x += _width_of([text]) + _PADDING
        canvas.y += _ROW
    for note in wording.composites_note(steps):
        canvas.y += 4
        canvas.paragraph(note, _FAINT)
