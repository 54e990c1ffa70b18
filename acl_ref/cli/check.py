"""`acl-ref check`: judging a back end's outputs for one case, or for a folder of cases."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from .. import checks
from ..checks import Array
from ..diagnosis.catalogue import checked_accept
from ..diagnosis.diagnose import judged_alone
from ..diagnosis.trial import Trial
from ..errors import AclRefError, bad_value
from ..files.dumps import DUMP_FORMATS
from ..files.folders import OutputFolder, case_name, cases_in, is_case_folder
from ..files.layer_case import LayerCase, read_layer_case
from ..files.names import file_error
from ..files.outputs import output_paths, read_outputs
from ..files.overwrite import LAYER_FILE
from ..files.read_case import shape_in_model
from ..models.element_check import ElementCheck
from ..models.judging import Judged, diagnose_together, judge_call, judge_layer_case
from ..plan import Output
from ..progress import progress
from ..targets import TARGETS
from .arguments import CASE_HELP, add_choice, add_force, add_verdict_options
from .cases import load
from .check_report import CaseResult, FolderVerdict
from .junit import Report, reporting
from .status import status_of
from .terminal import print_json, print_lines

FindFiles = Callable[[Sequence[Output]], list[Path]]  # gives the user's file for each of a case's outputs


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `acl-ref check`."""
    parser.add_argument("case", metavar="CASE", help=CASE_HELP + ", or a folder of cases")
    parser.add_argument(
        "actual", metavar="ACTUAL", help="your output, or a folder with NAME.* or NAME/actual.* for each case"
    )
    add_choice(parser, "--format", DUMP_FORMATS, "your output's format, if its name does not say")
    add_choice(parser, "--target", TARGETS, "instead of the case's own")
    add_verdict_options(parser, "the largest difference that still matches; in steps for a model's exported layer")
    add_force(parser)


def run(options: Namespace) -> int:
    """Judge the user's outputs for a case or a folder of cases, report on them, and return the exit status."""
    case, actual = Path(options.case), Path(options.actual)
    case = case.parent if case.name == LAYER_FILE and case.is_file() else case
    with reporting(options, options.case, [case, actual]) as report:
        if options.tolerance is not None:
            checks.real("--tolerance", options.tolerance, 0)
        accept = checked_accept(options.accept)
        if case.is_dir() and not is_case_folder(case):
            return _check_folder(case, actual, accept, report, options)
        return _check_one(case, actual, accept, report, options)


def _check_one(case: Path, actual: Path, accept: Collection[str], report: Report, options: Namespace) -> int:
    """Judge the output for one case, print its diagnosis, and return the exit status."""
    if actual.is_dir():
        raise file_error(actual, "is a folder, but for one case it must be the file that holds your output")
    judged, notes = _judge(case, lambda outputs: output_paths(actual, outputs), options)
    found = judged_alone(judged, accept) if isinstance(judged, Trial) else judged
    result = CaseResult(case_name(case), found)
    coverage = FolderVerdict([result], None, [], notes).coverage
    report.write([result.junit_entry()], [*notes, str(coverage)])
    if options.json:
        print_json(found.as_dict() | {"skipped": notes, "coverage": coverage.as_dict()})
    else:
        print_lines(*notes, found)
    return status_of(passes=found.passes, has_mismatch=not found.passes)


def _check_folder(folder: Path, actual: Path, accept: Collection[str], report: Report, options: Namespace) -> int:
    """Judge the output for every case in a folder, print one report on them all, and return the exit status."""
    cases = cases_in(folder, actual)
    dumps = OutputFolder(actual, cases)
    all_judged: list[Judged | None] = []
    errors, notes = [], []
    for case in progress(cases, len(cases), "checking"):
        try:
            judged, skipped = _judge(case, partial(dumps.claim, case_name(case)), options)
        except (AclRefError, OSError) as error:  # one bad case must not hide the verdicts on the others
            dumps.forget(case_name(case))
            all_judged.append(None)
            errors.append(str(error))
        else:
            all_judged.append(judged)
            errors.append("")
            notes += skipped

    diagnoses, joint = diagnose_together(all_judged, accept)
    results = list(map(CaseResult, map(case_name, cases), diagnoses, errors))
    verdict = FolderVerdict(results, joint, list(map(str, dumps.unclaimed())), notes)
    report.write(verdict.junit_entries(), verdict.lines())
    if options.json:
        print_json(verdict.as_dict())
    else:
        print_lines(*verdict.lines())
    return status_of(passes=verdict.passes, has_mismatch=bool(verdict.failing))


def _judge(case: Path, find_files: FindFiles, options: Namespace) -> tuple[Judged, list[str]]:
    """Read a case and the user's outputs for it, and compare them. Also gives the notes on lines that were skipped."""
    if (case / LAYER_FILE).exists():
        layer = read_layer_case(case)
        files = find_files(layer.outputs)
        actual, notes = read_outputs(files, layer.outputs, options.format)
        return _check_layer(layer, files, actual, options), notes
    call = load(case, options.target)
    outputs = call.plan().outputs
    actual, notes = read_outputs(find_files(outputs), outputs, options.format)
    if not options.tolerance and actual[0].shape == outputs[0].shape:
        return judge_call(actual, call, options.tolerance, in_steps=False), notes
    # A model may give a call's output another shape, as a fully connected layer that keeps its input's axes does.
    shape = shape_in_model(case)
    if shape == list(actual[0].shape) and actual[0].size == math.prod(outputs[0].shape):
        actual[0] = actual[0].reshape(outputs[0].shape)
    return judge_call(actual, call, options.tolerance, in_steps=shape is not None), notes


def _check_layer(layer: LayerCase, files: list[Path], actual: list[Array], options: Namespace) -> ElementCheck:
    """Compare outputs with the stored ones of an exported layer that is not an operator's call."""
    for file, theirs, ours in zip(files, actual, layer.expected, strict=True):
        if theirs.shape != ours.shape:
            raise file_error(file, f"has shape {theirs.shape}, but must have {ours.shape}")
    if options.target and layer.target not in (None, options.target):
        raise bad_value("--target", options.target, f"{layer.target} for this {layer.kind}, or export it again")
    return judge_layer_case(actual, layer, options.tolerance)
