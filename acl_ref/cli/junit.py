"""`--junit FILE`: a verdict as a JUnit XML report, which CI servers show as a list of tests."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from ..files.atomic import require_absent, require_no_input, staged
from ..files.names import file_error, printable, printable_lines
from ..files.overwrite import start_of
from ..version import __version__

_FIRST_LINES = b'<?xml version="1.0" encoding="utf-8"?>\n<!-- A report from acl-ref. -->\n'


class Entry(NamedTuple):
    """One case or layer. An error is something that could not be judged, and a skip is one that was waived."""

    name: str
    outcome: Literal["passed", "failure", "error", "skipped"]
    message: str = ""
    details: str = ""


class Report:
    """Where a command puts its results. Without `--junit`, they go nowhere."""

    def __init__(self, options: Namespace, suite: str) -> None:
        self.path = None if options.junit is None else Path(options.junit)
        self._suite = f"acl-ref {options.command} {suite}"
        if self.path is not None and self.path.suffix.lower() != ".xml":
            raise file_error(self.path, "the name of a JUnit report must end in .xml")
        # A job that runs again replaces its own report unasked, or the last run's verdict would stand.
        if self.path is not None and start_of(self.path, len(_FIRST_LINES)) != _FIRST_LINES:
            require_absent(self.path, options.force)

    def write(self, entries: Iterable[Entry], summary: Iterable[str] = ()) -> None:
        """Write the report, with the lines of `summary` as the suite's output."""
        if self.path is not None:
            content = _FIRST_LINES + _as_xml(self._suite, list(entries), "\n".join(summary))
            with staged(self.path, force=True) as new:
                new.write_bytes(content)


@contextmanager
def reporting(options: Namespace, suite: str, inputs: Sequence[Path]) -> Iterator[Report]:
    """Give a command its report. If the command fails, the report says so, and no earlier pass is left in its place."""
    report = Report(options, suite)
    if report.path is not None:
        require_no_input(report.path, inputs)
    report.write([Entry("run", "error", "the command did not finish")])
    try:
        yield report
    except BrokenPipeError:  # the report is written before anything is printed
        raise
    except Exception as error:
        report.write([Entry("run", "error", str(error) or repr(error))])
        raise


def _as_xml(suite_name: str, entries: list[Entry], summary: str) -> bytes:
    """The XML of one test suite with these entries, as UTF-8."""
    outcomes = Counter(entry.outcome for entry in entries)
    counts = {"tests": len(entries), "failures": outcomes["failure"], "errors": outcomes["error"]}
    totals = {name: str(count) for name, count in counts.items()}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=printable(suite_name))
    suite.set("skipped", str(outcomes["skipped"]))
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="version", value=__version__)
    for entry in entries:
        case = ElementTree.SubElement(suite, "testcase", classname=printable(suite_name), name=printable(entry.name))
        if entry.outcome != "passed":
            problem = ElementTree.SubElement(case, entry.outcome, message=printable(entry.message))
            problem.text = printable_lines(entry.details or entry.message)  # XML cannot hold control characters
    ElementTree.SubElement(suite, "system-out").text = printable_lines(summary)
    ElementTree.indent(root)
    return f"{ElementTree.tostring(root, encoding='unicode')}\n".encode()
