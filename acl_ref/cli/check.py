from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..diagnosis.catalogue import checked_accept
from ..diagnosis.diagnose import diagnose
from ..diagnosis.joint import JointDiagnosis, judged_jointly
from ..diagnosis.trial import Trial
from ..errors import BadFileError
from ..files.dumps import DUMP_FORMS
from ..files.outputs import OutputFolder, read_outputs
from ..files.read_case import CASE_FILE
from ..targets import TARGETS
from .arguments import CASE_HELP, add_choice
from .cases import load
from .terminal import print_json, progress


def _print_verdict(names: list[str], joint: JointDiagnosis) -> None:
    for index in joint.failing:
        found = joint.diagnoses[index]
        print(f"{names[index]}: {found.count:,} of {found.actual.size:,} differ: {found.summary}")
    if joint.failing:
        clearest = joint.clearest
        lines = [*clearest.difference_lines(), *clearest.further_lines()]
        print(f"\n{names[joint.diagnoses.index(clearest)]}, " + "\n".join(lines), end="\n\n")
    print(joint)


def _check_folder(folder: Path, actual: Path, options: Namespace) -> int:
    accept = checked_accept(options.accept)
    cases = sorted(file.parent for file in folder.glob(f"[!.]*/{CASE_FILE}"))
    if not cases:
        raise BadFileError(f"{folder}: holds neither a {CASE_FILE} nor folders that have one")
    dumps, trials, skipped = OutputFolder(actual), [], []
    for case in progress(cases, len(cases), "checking"):
        call, _ = load(case, options.target)
        outputs = call.plan().outputs
        theirs, notes = read_outputs(dumps.path_for(case, outputs), outputs, options.format)
        trials.append(Trial(theirs, call, options.tolerance))
        skipped += notes
    joint, names = judged_jointly(trials, accept), [case.name for case in cases]
    if options.json:
        counts = {cause: sum(cause in found.causes for found in joint.diagnoses) for cause in joint.causes}
        reports = [{"case": name} | found.as_dict() for name, found in zip(names, joint.diagnoses, strict=True)]
        print_json(joint.as_dict() | {"causes": counts, "skipped": skipped, "cases": reports})
    else:
        for note in skipped:
            print(note)
        _print_verdict(names, joint)
    return 0 if joint.passes else 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help=CASE_HELP + ", or a folder of cases")
    parser.add_argument(
        "actual", metavar="ACTUAL", help="your output, or a folder with NAME.* or NAME/actual.* for each case"
    )
    add_choice(parser, "--format", DUMP_FORMS, "your output's format, if its name does not say")
    add_choice(parser, "--target", TARGETS, "instead of the case's own")
    parser.add_argument("--tolerance", type=float, help="the largest difference that still matches")
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="CAUSE",
        help="pass a mismatch with this cause; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print the diagnosis as JSON")


def run(options: Namespace) -> int:
    case, actual = Path(options.case), Path(options.actual)
    if case.is_dir() and not (case / CASE_FILE).exists():
        return _check_folder(case, actual, options)
    call, _ = load(case, options.target)
    theirs, skipped = read_outputs(actual, call.plan().outputs, options.format)
    diagnosis = diagnose(theirs, call, tolerance=options.tolerance, accept=options.accept)
    if options.json:
        print_json(diagnosis.as_dict() | {"skipped": skipped})
    else:
        print(*skipped, diagnosis, sep="\n")
    return 0 if diagnosis.passes else 1
