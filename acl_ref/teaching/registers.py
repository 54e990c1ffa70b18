"""Every lane of a vector after each instruction: a table of text, which a notebook shows as a picture."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from . import wording
from .steps import LoopRun


class Registers(str):
    """A string, for printing, that a notebook shows as a picture."""

    svg: Callable[[], str]  # draws the picture, and returns it as an SVG document

    def __repr__(self) -> str:
        return str(self)

    def _repr_svg_(self) -> str:
        """The picture as an SVG document, which is how a notebook asks for it."""
        return self.svg()


def registers(lines: Sequence[str], svg: Callable[[], str]) -> Registers:
    """These lines of text, with the function that draws them as a picture."""
    text = Registers("\n".join(lines))
    text.svg = svg
    return text


def lane_table(run: LoopRun) -> list[str]:
    """A table with a column for each lane, and a row for each input and each instruction."""
    rows = [[name, *(f"{wording.lane_text(value)} " for value in lanes)] for name, lanes in run.inputs.items()]
    for step in run.steps:
        lanes = zip(step.lanes, step.lane_changes, strict=True)
        cells = [wording.lane_text(value) + wording.mark(change).ljust(1) for value, change in lanes]
        rows.append([f"{wording.step_name(step)} {step.result.dtype}", *cells])
    if not run.ends_in_its_results():
        rows.append([f"result {run.results.dtype}", *(f"{wording.lane_text(value)} " for value in run.results)])
    heading = ["lane" if run.has_lanes else "element"]
    heading += [f"[{n}]" if i == run.lane else f"{n} " for i, n in enumerate(run.column_numbers())]
    columns = zip_longest(heading, *rows, fillvalue="")  # an instruction may give fewer lanes than it took
    return wording.aligned(list(zip(*columns, strict=True)), ">", " ")


def footnotes(runs: Sequence[LoopRun]) -> list[str]:
    """The lines that explain the marks in the tables of these runs."""
    steps = [step for run in runs for step in run.steps]
    return wording.legend(wording.changes_in(steps)) + wording.composites_note(steps)
