"""The files that hold a call's outputs. Where there are several, y.hex stands for y_boxes.hex and y_scores.hex."""

from collections.abc import Sequence
from pathlib import Path

from ..checks import Array
from ..plan import Output
from .dumps import read_dump_with_notes
from .needed import ANY_LENGTH


def output_name(stem: str, output: Output) -> str:
    """`stem`, followed by the output's name if it is one of several."""
    return f"{stem}_{output.name}" if output.name else stem


def output_paths(path: Path, outputs: Sequence[Output]) -> list[Path]:
    """The file for each of the outputs. `path` is the name that stands for them all, or any one of the files."""
    if len(outputs) == 1:
        return [path]
    stem = path.stem
    for output in outputs:
        if stem.endswith(f"_{output.name}"):
            stem = stem.removesuffix(f"_{output.name}")
            break
    return [path.with_name(output_name(stem, output) + path.suffix) for output in outputs]


def read_outputs(
    paths: Sequence[Path], outputs: Sequence[Output], dump_format: str | None = None
) -> tuple[list[Array], list[str]]:
    """Read a back end's file for each of the outputs. Gives the arrays, and the notes on lines that were skipped."""
    arrays, notes = [], []
    for path, output in zip(paths, outputs, strict=True):
        shape = (ANY_LENGTH, *output.shape[1:]) if output.may_be_shorter else output.shape
        array, skipped = read_dump_with_notes(path, output.dtype, shape, dump_format)
        arrays.append(array)
        notes += skipped
    return arrays, notes
