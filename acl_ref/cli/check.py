from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from pathlib import Path

from ..dispatch import TARGETS
from ..errors import BadFileError
from ..files.dumps import DUMP_FORMS, read_dump
from ..files.read_case import CASE_FILE
from ..oracle.diagnosis import Diagnosis, diagnose
from .arguments import CASE_HELP, add_choice
from .cases import load
from .terminal import print_json, progress


def _diagnosis(case: Path, actual: Path, options: Namespace) -> Diagnosis:
    call, job = load(case, options.target)
    return diagnose(read_dump(actual, job.dtype, job.shape, options.format), call, tolerance=options.tolerance)


def _outputs(cases: list[Path], folder: Path) -> list[Path]:
    """For each case, the one file NAME.* or NAME/actual.* in `folder`."""
    if not folder.is_dir():
        raise BadFileError(f"{folder}: must be a folder, with an output for each of the {len(cases)} cases")
    found = defaultdict[str, list[Path]](list)
    for entry in sorted(folder.iterdir()):
        if entry.is_dir():
            found[entry.name.lower()] += [file for file in entry.iterdir() if file.stem.lower() == "actual"]
        else:
            found[entry.stem.lower()].append(entry)
    for case in cases:
        if len(files := found[case.name.lower()]) != 1:
            listed = " and ".join(file.name for file in files) or "none"
            raise BadFileError(f"{folder}: must hold one {case.name}.* or {case.name}/actual.*, but has {listed}")
    return [found[case.name.lower()][0] for case in cases]


def _check_folder(folder: Path, actual: Path, options: Namespace) -> int:
    cases = sorted(file.parent for file in folder.glob(f"[!.]*/{CASE_FILE}"))
    if not cases:
        raise BadFileError(f"{folder}: holds neither a {CASE_FILE} nor folders that have one")
    reports, lines, votes = [], [], Counter[str]()
    clearest: tuple[str, Diagnosis] | None = None
    for case, output in progress(zip(cases, _outputs(cases, actual), strict=True), len(cases), "checking"):
        diagnosis = _diagnosis(case, output, options)
        reports += [{"case": case.name} | diagnosis.as_dict()] if options.json else []
        if not diagnosis.matches:
            causes = [fit.name for fit in diagnosis.fits] or ["no known cause"]
            votes.update(causes)
            lines.append(f"{case.name}: {diagnosis.count:,} of {diagnosis.actual.size:,} differ: {', '.join(causes)}")
            if clearest is None or (len(diagnosis.fits) or 99) < (len(clearest[1].fits) or 99):
                clearest = case.name, diagnosis
    if options.json:
        print_json({"matches": not lines, "causes": dict(votes.most_common()), "cases": reports})
    elif clearest is None:
        print(f"All {len(cases):,} cases match.")
    else:
        tally = ", ".join(f"{cause} ({count})" for cause, count in votes.most_common(4))
        print(*lines, "", f"{clearest[0]}, {clearest[1]}", "", sep="\n")
        print(f"{len(lines):,} of {len(cases):,} cases differ. Causes, by the cases they explain: {tally}.")
    return 1 if lines else 0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help=CASE_HELP + ", or a folder of cases")
    parser.add_argument(
        "actual", metavar="ACTUAL", help="your output, or a folder with NAME.* or NAME/actual.* for each case"
    )
    add_choice(parser, "--format", DUMP_FORMS, "your output's format, if its name does not say")
    add_choice(parser, "--target", TARGETS, "instead of the case's own")
    parser.add_argument("--tolerance", type=float, help="the largest difference that still matches")
    parser.add_argument("--json", action="store_true", help="print the diagnosis as JSON")


def run(options: Namespace) -> int:
    case, actual = Path(options.case), Path(options.actual)
    if case.is_dir() and not (case / CASE_FILE).exists():
        return _check_folder(case, actual, options)
    diagnosis = _diagnosis(case, actual, options)
    if options.json:
        print_json(diagnosis.as_dict())
    else:
        print(diagnosis)
    return 0 if diagnosis.matches else 1
