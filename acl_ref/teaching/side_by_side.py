"""One element on every target, in columns."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from dataclasses import dataclass, replace
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING

from ..choices import TargetName
from . import views, wording
from .picture import picture
from .registers import Registers, registers

if TYPE_CHECKING:
    from .explain import Explanation

_PAGE_WIDTH = 120  # characters; further columns continue in another table below
_LEAST_COLUMN_WIDTH = 22


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide:
    """The traces of one element on every target. Targets that run the same instructions share a column.

    Attributes:
        traces: Each target that takes the call, with its trace.
        refusals: Each other target, with the reason why it does not.
    """

    traces: dict[TargetName, Explanation]
    refusals: dict[str, str]

    def expanded(self) -> SideBySide:
        """The same traces, with each composite replaced by the Arm instructions inside it."""
        return replace(self, traces={target: trace.expanded() for target, trace in self.traces.items()})

    def registers(self) -> Registers:
        """Each target's lanes after each instruction, as text that a notebook shows as a picture."""
        return registers(["\n\n".join(trace.registers() for trace in self.traces.values())], self.svg)

    def svg(self) -> str:
        """A picture of the lanes of each different kernel, as an SVG document."""
        runs = [
            trace.run._replace(title=f"{', '.join(targets)}; {trace.run.title}")
            for targets in self._alike().values()
            for trace in [self.traces[targets[0]]]
        ]
        return picture(self._opening()[0], [], runs)

    def html(self) -> str:
        """The table, as a fragment of HTML."""
        columns = [[", ".join(targets), *cells] for cells, targets in self._alike().items()]
        heading, *body = _with_labels(columns, heading_lines=1)
        rows = views.html_row("th", heading) + "".join(views.html_row("td", cells) for cells in body)
        title, *start = self._opening()
        before, after = (escape("\n".join(lines)) for lines in (start, self._closing()))
        return f"<div><p><b>{escape(title)}</b></p><pre>{before}</pre>{views.html_table(rows)}<pre>{after}</pre></div>"

    def __str__(self) -> str:
        pages: list[dict[tuple[str, ...], list[TargetName]]] = [{}]
        for cells, targets in self._alike().items():
            if pages[-1] and max(map(len, _text_table(pages[-1] | {cells: targets}))) > _PAGE_WIDTH:
                pages.append({})
            pages[-1][cells] = targets
        tables = "\n\n".join("\n".join(_text_table(page)) for page in pages)
        return "\n".join([*self._opening(), tables, *self._closing()])

    __repr__ = __str__
    _repr_html_ = html

    def _opening(self) -> list[str]:
        """The title, and the inputs that all targets share. Some load other things, such as softmax's exponentials."""
        first = next(iter(self.traces.values()))
        starts = [views.start(trace) for trace in self.traces.values()]
        shared = [line for line in starts[0] if all(line in start for start in starts)]
        return [f"{first.call.operator} on every target, element {first.at}", *shared]

    def _alike(self) -> dict[tuple[str, ...], list[TargetName]]:
        """The cells of each different column, with the targets that share it."""
        alike = defaultdict[tuple[str, ...], list[TargetName]](list)
        for target, trace in self.traces.items():
            steps = (f"{wording.step_name(step)} {step.result!s}{wording.mark(step.change)}" for step in trace.steps)
            alike[str(trace.result), f"{float(trace.error):+.4g}", trace.position.loop, *steps].append(target)
        return alike

    def _closing(self) -> list[str]:
        """Which targets agree, the exact value, what the marks mean, and which targets refused the call."""
        agreeing = defaultdict[str, list[str]](list)
        for target, trace in self.traces.items():
            agreeing[str(trace.result)].append(target)
        exacts = dict.fromkeys(views.exact_text(trace) for trace in self.traces.values())
        steps = [step for trace in self.traces.values() for step in trace.steps]
        lines = [
            *(f"result {result} on {', '.join(targets)}" for result, targets in agreeing.items()),
            f"exact {' or '.join(exacts)}",
            *wording.legend(step.change for step in steps),
            *wording.composites_note(steps),
            *(f"not on {target}: {reason}" for target, reason in self.refusals.items()),
        ]
        return [part for line in lines for part in _wrapped(line, _PAGE_WIDTH, indent="    ")]


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Text in lines of at most `width`, with no target's name broken."""
    return textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def _text_table(alike: dict[tuple[str, ...], list[TargetName]]) -> list[str]:
    """Some of the columns as text. Many targets' names take several lines, so that they do not widen their column."""
    headings = [
        _wrapped(", ".join(targets), max(_LEAST_COLUMN_WIDTH, *map(len, cells))) for cells, targets in alike.items()
    ]
    lines = max(map(len, headings))
    columns = [
        [*heading, *[""] * (lines - len(heading)), *cells] for heading, cells in zip(headings, alike, strict=True)
    ]
    return wording.aligned(_with_labels(columns, lines), "<", "   ")


def _with_labels(columns: list[list[str]], heading_lines: int) -> list[list[str]]:
    """The rows of a table of these columns, each starting with what it shows."""
    labels = ["target", *[""] * (heading_lines - 1), "result", "error", "loop"]
    labels += [f"step {n + 1}" for n in range(max(map(len, columns)) - len(labels))]
    return [list(row) for row in zip_longest(labels, *columns, fillvalue="")]
