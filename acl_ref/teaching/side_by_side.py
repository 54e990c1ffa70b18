"""One element under every target, in columns."""

from collections import defaultdict
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING

from ..choices import TargetName
from . import views

if TYPE_CHECKING:
    from .explain import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide:
    traces: dict[TargetName, "Explanation"]  # by target
    refusals: dict[str, str]  # why each other target does not take the call

    def registers(self) -> str:
        return "\n\n".join(trace.registers() for trace in self.traces.values())

    def html(self) -> str:
        heading, *body = self._table()
        rows = views.html_row("th", heading) + "".join(views.html_row("td", cells) for cells in body)
        title, *start = self._opening()
        before, after = (escape("\n".join(lines)) for lines in (start, self._closing()))
        return f"<div><p><b>{escape(title)}</b></p><pre>{before}</pre>{views.html_table(rows)}<pre>{after}</pre></div>"

    def __str__(self) -> str:
        return "\n".join([*self._opening(), *views.aligned(self._table(), "<", "   "), *self._closing()])

    __repr__ = __str__
    _repr_html_ = html

    def _opening(self) -> list[str]:
        """What every target starts from. They may load different things, such as softmax's exponentials."""
        first = next(iter(self.traces.values()))
        starts = [views.start(trace) for trace in self.traces.values()]
        shared = [line for line in starts[0] if all(line in start for start in starts)]
        return [f"{first.call.operator} on every target, element {first.at}", *shared]

    def _table(self) -> list[list[str]]:
        """Targets that take the same steps share a column."""
        alike = defaultdict[tuple[str, ...], list[str]](list)
        for target, trace in self.traces.items():
            steps = (f"{step.name} {step.result!s}{views.mark(step.change)}" for step in trace.steps)
            alike[str(trace.result), f"{float(trace.error):+.4g}", trace.position.loop, *steps].append(target)
        columns = [[", ".join(targets), *cells] for cells, targets in alike.items()]
        step_count = max(len(trace.steps) for trace in self.traces.values())
        labels = ["target", "result", "error", "loop", *(f"step {n + 1}" for n in range(step_count))]
        return [list(row) for row in zip_longest(labels, *columns, fillvalue="")]

    def _closing(self) -> list[str]:
        exacts = dict.fromkeys(views.exact_text(trace) for trace in self.traces.values())
        legend = views.legend({step.change for trace in self.traces.values() for step in trace.steps})
        lines = [f"exact {' or '.join(exacts)}", *filter(None, [legend])]
        return lines + [f"not on {target}: {reason}" for target, reason in self.refusals.items()]
