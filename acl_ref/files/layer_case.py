"""An exported layer that is not a call of one operator, such as a PAD or an LSTM.

There is no call to store, so its folder has only what goes in, what must come out, and a `layer.json` that lists them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array
from ..errors import AclRefError
from ..plan import Output
from .atomic import staged
from .dumps import read_dump, write_dump
from .names import file_error, printable
from .overwrite import LAYER_FILE, files_of_old_case, write_description
from .read_case import CASE_FILE, FORMAT, read_json


class LayerCase(NamedTuple):
    """All that it takes to judge the outputs of such a layer, for one input."""

    kind: str  # as the model's file names the layer
    target: str | None  # whose output `expected` is; None if it is every target's
    expected: list[Array]
    is_rounded: list[bool]  # for each output; one that is not must be exact under any tolerance
    bounds: list[Array]  # for each output, how far off each float of a correct kernel may be; empty if there is none
    written: list[Array]  # for each output, true where a runtime must write it; empty if that is everywhere

    @property
    def outputs(self) -> list[Output]:
        """The shape and type of each output. Where there are several, they are named by their position."""
        names = [""] if len(self.expected) == 1 else map(str, range(len(self.expected)))
        return [Output(array.shape, array.dtype, None, name) for array, name in zip(self.expected, names, strict=True)]


def write_layer_case(case: LayerCase, inputs: Sequence[Array], folder: Path, suffix: str, force: bool) -> None:
    """Write a layer's inputs and golden outputs into `folder`, as "npy" or "hex" files."""
    tensors = {"input": inputs, "expected": case.expected, "bound": case.bounds, "written": case.written}
    description = {"format": FORMAT, "kind": case.kind, "target": case.target, "is_rounded": case.is_rounded}
    with staged(folder, force, files_of_old_case(folder)) as new:
        new.mkdir()
        described = {role: _write_tensors(new, role, arrays, suffix) for role, arrays in tensors.items()}
        write_description(new / LAYER_FILE, description | described)


def _write_tensors(folder: Path, role: str, arrays: Sequence[Array], suffix: str) -> list[dict[str, object]]:
    """Write each array to a file that is named after its role, and return what `layer.json` says of each."""
    described: list[dict[str, object]] = []
    for position, array in enumerate(map(_storable, arrays)):
        name = f"{role}.{suffix}" if len(arrays) == 1 else f"{role}_{position}.{suffix}"
        with (folder / name).open("wb") as file:
            write_dump(file, array, suffix)
        described.append({"dtype": array.dtype.name, "shape": array.shape, "file": name})
    return described


def _storable(array: Array) -> Array:
    """The array in C order. Dumps hold only numbers, so booleans become 0 and 1."""
    return np.asarray(array, np.uint8 if array.dtype == bool else None, order="C")


def read_layer_case(folder: Path) -> LayerCase:
    """Read what `write_layer_case` wrote. Raises a BadFileError if it is damaged."""
    if (folder / CASE_FILE).exists():
        raise file_error(folder, f"holds both a {CASE_FILE} and a {LAYER_FILE}; remove the one that is out of date")
    description = read_json(folder / LAYER_FILE)
    try:
        return _layer_case(description, folder)
    except AclRefError:
        raise
    except (LookupError, TypeError, ValueError):
        problem = "is not as `acl-ref model --export` writes it; export the layer again"
        raise file_error(folder / LAYER_FILE, problem) from None


def _layer_case(description: Any, folder: Path) -> LayerCase:
    """The case that a parsed `layer.json` describes. A damaged one raises a LookupError, TypeError or ValueError."""
    expected, bounds, written = (
        [read_dump(folder / own["file"], np.dtype(own["dtype"]), tuple(own["shape"])) for own in description[role]]
        for role in ("expected", "bound", "written")
    )
    is_rounded = [flag is True for flag, _ in zip(description["is_rounded"], expected, strict=True)]
    shapes = [array.shape for array in expected]
    if not shapes or any([array.shape for array in own] != shapes for own in (bounds, written) if own):
        raise ValueError
    return LayerCase(printable(description["kind"]), description["target"], expected, is_rounded, bounds, written)
