"""`acl-ref model --dumps` and `--against`: judging each layer of another implementation."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ..choices import TargetName
from ..models.divergence import Frame, compare_frames
from ..models.dump_names import Dumps
from ..models.given_dumps import dumps_of_each_frame, dumps_of_one_frame
from ..models.installed import runtime_dumps
from ..models.model import Model
from ..models.verdicts import Comparison, Verdict
from ..progress import progress
from .check_report import differences
from .junit import Entry, Report
from .model_dumps import DumpReader
from .model_files import Inputs
from .status import status_of
from .terminal import print_json, print_lines


def run(model: Model, inputs: list[Inputs], target: TargetName, report: Report, options: Namespace) -> int:
    """Judge the dumps or the installed runtime layer by layer, print the report, and return the exit status."""
    count = inputs[0].count
    reader = None
    if options.dumps is None:
        dumps = _dumps_of_runtime(model, inputs, options)
    else:
        given_files = [Path(path) for path in (options.model, *options.inputs)]
        reader = DumpReader(model, Path(options.dumps), count if options.stream else None, given_files)
        model, dumps = reader.model, reader.by_frame()
    frames = (Frame([source.at(position) for source in inputs], own) for position, own in enumerate(dumps))
    comparison = compare_frames(
        model,
        progress(frames, count, "judging frame"),
        target,
        options.tolerance,
        options.accept,
        options.allow_unjudged,
        options.stream,
    )
    notes = list(dict.fromkeys([note for source in inputs for note in source.notes] + (reader.notes if reader else [])))
    report.write(_junit_entries(comparison), map(str, [*notes, comparison]))
    if options.json:
        print_json(comparison.as_dict() | {"skipped": notes})
    else:
        print_lines(*notes, comparison)
    return status_of(passes=comparison.passes, has_mismatch=comparison.first_wrong is not None)


def _dumps_of_runtime(model: Model, inputs: list[Inputs], options: Namespace) -> Iterator[Dumps[object]]:
    """Each frame's dumps from the installed runtime that `--against` names. One input is one frame."""
    count = inputs[0].count
    if options.stream:
        stacks = [source.read(slice(0, count)) for source in inputs]
        return dumps_of_each_frame(model, runtime_dumps(model, *stacks, runtime=options.against, stream=True), count)
    dumps = runtime_dumps(model, *[source.at(0) for source in inputs], runtime=options.against)
    return iter([dumps_of_one_frame(model, dumps)])


def _junit_entries(comparison: Comparison) -> Iterator[Entry]:
    """A JUnit test for each dumped layer, and an error for whatever else keeps the comparison from passing."""
    yield from (_junit_entry(verdict, comparison.waives(verdict)) for verdict in comparison.verdicts)
    yield from (Entry(name, "error", "no layer has this name") for name in comparison.unrecognised)
    if not comparison.judged_count:
        yield Entry("all layers", "error", "no layer could be judged")


def _junit_entry(verdict: Verdict, is_waived: bool) -> Entry:
    """One layer's verdict as a test in a JUnit report."""
    name = verdict.name
    if verdict.diagnosis is None:
        return Entry(name, "skipped" if is_waived else "error", verdict.obstacle)
    if verdict.passes:
        return Entry(name, "passed")
    return Entry(name, "failure", verdict.summary, differences(verdict.diagnosis))
