"""The files that hold a call's outputs. Where there are several, y.hex stands for y_boxes.hex and y_scores.hex."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..checks import Array
from ..errors import BadFileError
from ..plan import Output
from .dumps import read_dump_with_notes
from .needed import ANY_LENGTH


def output_name(stem: str, output: Output) -> str:
    return f"{stem}_{output.name}" if output.name else stem


def output_path(path: Path, output: Output) -> Path:
    return path.with_name(output_name(path.stem, output) + path.suffix) if output.name else path


def read_outputs(
    path: Path, outputs: Sequence[Output], form: str | None = None
) -> tuple[Array | tuple[Array, ...], list[str]]:
    """An array, or a tuple for several outputs; and the notes on skipped lines. `path` may be any one of the files."""
    for output in outputs:
        if output.name and path.stem.endswith(f"_{output.name}"):
            path = path.with_name(path.stem.removesuffix(f"_{output.name}") + path.suffix)
            break
    arrays, notes = [], []
    for output in outputs:
        shape = (ANY_LENGTH, *output.shape[1:]) if output.may_be_shorter else output.shape
        array, skipped = read_dump_with_notes(output_path(path, output), output.dtype, shape, form)
        arrays.append(array)
        notes += skipped
    return arrays[0] if len(arrays) == 1 else tuple(arrays), notes


class OutputFolder:
    """A folder with a back end's outputs for many cases: NAME.* or NAME/actual.* for each."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise BadFileError(f"{folder}: must be a folder, with an output for each case")
        self._folder, self._files = folder, defaultdict[str, list[Path]](list)
        for entry in sorted(folder.iterdir()):
            for file in sorted(entry.iterdir()) if entry.is_dir() else [entry]:
                self._files[file.relative_to(folder).with_suffix("").as_posix().lower()].append(file)

    def path_for(self, case: Path, outputs: Sequence[Output]) -> Path:
        """What to give `read_outputs`."""
        names = [output_name(stem, outputs[0]) for stem in (case.name, f"{case.name}/actual")]
        files = [file for name in names for file in self._files[name.lower()]]
        if len(files) != 1:
            listed = " and ".join(file.name for file in files) or "none"
            raise BadFileError(f"{self._folder}: must hold one {names[0]}.* or {names[1]}.*, but has {listed}")
        return files[0]
