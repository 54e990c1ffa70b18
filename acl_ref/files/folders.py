"""Finding the cases in one folder and a back end's outputs in another, so that nothing in either is passed over."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..plan import Output
from .atomic import is_same_file
from .names import file_error, printable
from .outputs import output_name
from .overwrite import LAYER_FILE, start_of
from .read_case import CASE_FILE, MAX_JSON_BYTES

# What a test bench leaves beside its dumps: reports, source code, build products, waveforms and models.
_NEVER_DUMPS = (
    *(".md", ".xml", ".html", ".png", ".yml", ".yaml", ".v", ".sv", ".vhd", ".py", ".pyc", ".sh", ".tcl", ".mk"),
    *(".o", ".so", ".exe", ".elf", ".vvp", ".vcd", ".fst", ".tflite", ".onnx"),
)
_SELDOM_DUMPS = (".log", ".c", ".cc", ".cpp", ".h")  # a serial log or a C array may be one


def visible_entries(folder: Path) -> list[Path]:
    """The files and folders in `folder`, sorted by name, without the hidden ones."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def may_be_a_dump(file: Path) -> bool:
    """Whether a file that fits no case or layer may be a misnamed dump, as opposed to run.log or a compiled bench."""
    suffix, is_numbered = file.suffix.lower(), any(map(str.isdigit, file.stem))
    is_program = suffix in ("", ".out") and os.access(file, os.X_OK)
    if is_program or suffix in _SELDOM_DUMPS:
        return is_numbered
    return suffix not in _NEVER_DUMPS and file.name != "Makefile"


def without_companions(files: list[Path]) -> list[Path]:
    """Of files that share a name, such as 03.hex and 03.log, those that are most likely to be the dump."""
    return [file for file in files if file.suffix.lower() not in (*_NEVER_DUMPS, *_SELDOM_DUMPS)] or files


def is_case_folder(folder: Path) -> bool:
    """Whether the folder describes a case or an exported layer."""
    return (folder / CASE_FILE).exists() or (folder / LAYER_FILE).exists()


def _is_case_file(path: Path) -> bool:
    """Whether a file is meant as a case, even if it is damaged. Other JSON files are outputs or reports."""
    content = start_of(path, MAX_JSON_BYTES) if path.suffix.lower() == ".json" else b""
    return b'"arguments"' in content.replace(b"\0", b"").lower()  # UTF-16 has a zero byte beside each letter


def cases_in(folder: Path, outputs_folder: Path) -> list[Path]:
    """Every case file in `folder`, and every folder in it but the outputs', whether or not it has its description."""
    entries = visible_entries(folder)
    files = list(filter(_is_case_file, entries))
    if not files and not any(map(is_case_folder, entries)):
        raise file_error(folder, f"holds neither a {CASE_FILE} nor folders that have one")
    outputs_folder = outputs_folder.resolve()
    holders = [] if is_same_file(folder, outputs_folder) else [outputs_folder, *outputs_folder.parents]
    # A link that leads nowhere is listed too, since it may have been a case.
    folders = [entry for entry in entries if not entry.is_file()]
    return sorted(files + [entry for entry in folders if is_case_folder(entry) or entry.resolve() not in holders])


def case_name(case: Path) -> str:
    """The name that a case's outputs go by: that of its folder, or of its file without `.json`."""
    return case.stem if case.is_file() else case.name


class OutputFolder:
    """A folder with a back end's outputs for many cases: NAME.* or NAME/actual.* for each."""

    def __init__(self, folder: Path, cases: Sequence[Path]) -> None:
        if not folder.is_dir():
            raise file_error(folder, "must be a folder, with an output for each case")
        self._folder = folder
        # The files by their path within the folder, in lower case and without the suffix.
        self._unclaimed = defaultdict[str, list[Path]](list)
        case_files = {case.resolve() for case in cases if case.is_file()}
        case_names = {case_name(case).lower() for case in cases}
        for entry in visible_entries(folder):
            for file in _outputs_in(entry, entry.name.lower() in case_names) if entry.is_dir() else [entry]:
                if file.resolve() not in case_files:
                    self._unclaimed[file.relative_to(folder).with_suffix("").as_posix().lower()].append(file)

    def claim(self, name: str, outputs: Sequence[Output]) -> list[Path]:
        """The file for each output of the case `name`. Raises a BadFileError unless each has exactly one."""
        return [self._claim_one([output_name(stem, output) for stem in _stems(name)]) for output in outputs]

    def _claim_one(self, stems: list[str]) -> Path:
        """Take the one file that has any of these names, whatever its suffix, off the list of unclaimed files."""
        files = [file for stem in stems for file in self._unclaimed.pop(stem.lower(), [])]
        files = without_companions(files)
        if len(files) != 1:
            wanted = " or ".join(f"{printable(stem)}.*" for stem in stems)
            found = " and ".join(printable(file.name) for file in files) or "none"
            raise file_error(self._folder, f"must hold one {wanted}, but has {found}")
        return files[0]

    def forget(self, name: str) -> None:
        """Drop the outputs of a case that could not be judged, so that they are not reported a second time."""
        for stem in _stems(name):
            self._unclaimed.pop(stem.lower(), None)

    def unclaimed(self) -> list[Path]:
        """The files that may be outputs, but that no case has asked for."""
        return [file for files in self._unclaimed.values() for file in files if may_be_a_dump(file)]


def _stems(name: str) -> list[str]:
    """The names that a case's output may have. That of an exported layer may be a dump of its model, such as 03.npy."""
    index = re.fullmatch(r"layer_([0-9]+)", name)
    return [name, f"{name}/actual", *(index.groups() if index else ())]


def _outputs_in(folder: Path, belongs_to_a_case: bool) -> list[Path]:
    """The files named actual.* in a folder among the outputs; or all, if it is numbered like a case that is missing."""
    is_stray = not belongs_to_a_case and folder.name[-1].isdigit() and not is_case_folder(folder)
    entries = visible_entries(folder)
    return [file for file in entries if file.name.lower().startswith("actual") or (is_stray and file.is_file())]
