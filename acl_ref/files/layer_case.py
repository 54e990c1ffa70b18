"""An exported layer that is not a call of one operator, such as a PAD or an LSTM.

There is no call to store, so its folder has only what goes in, what must come out, and a `layer.json` that lists them.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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
    kind: str  # as the model's file names the layer
    target: str  # whose output `expected` is
    expected: list[Array]
    only_moves_data: bool  # if so, its output must be exact under any tolerance

    @property
    def outputs(self) -> list[Output]:
        """The shape and type of each output. Where there are several, they are named by their position."""
        names = [""] if len(self.expected) == 1 else map(str, range(len(self.expected)))
        return [Output(array.shape, array.dtype, None, name) for array, name in zip(self.expected, names, strict=True)]


def write_layer_case(case: LayerCase, inputs: Sequence[Array], folder: Path, suffix: str, force: bool) -> None:
    """Write a layer's inputs and golden outputs into `folder`, as "npy" or "hex" files."""
    description: dict[str, object] = {"format": FORMAT, "kind": case.kind, "target": case.target}
    description["only_moves_data"] = case.only_moves_data
    with staged(folder, force, files_of_old_case(folder)) as new:
        new.mkdir()
        for role, arrays in (("input", inputs), ("expected", case.expected)):
            described = []
            for position, array in enumerate(arrays):
                name = f"{role}.{suffix}" if len(arrays) == 1 else f"{role}_{position}.{suffix}"
                with (new / name).open("wb") as file:
                    write_dump(file, _storable(array), suffix)
                described.append({"dtype": _storable(array).dtype.name, "shape": array.shape, "file": name})
            description[role] = described
        write_description(new / LAYER_FILE, description)


def _storable(array: Array) -> Array:
    """The array in C order. Dumps hold only numbers, so booleans become 0 and 1."""
    return np.asarray(array, np.uint8 if array.dtype == bool else None, order="C")


def read_layer_case(folder: Path) -> LayerCase:
    """Read what `write_layer_case` wrote. Raises a BadFileError if it is damaged."""
    if (folder / CASE_FILE).exists():
        raise file_error(folder, f"holds both a {CASE_FILE} and a {LAYER_FILE}; remove the one that is out of date")
    match read_json(folder / LAYER_FILE):
        case {"kind": str(kind), "target": str(target), "only_moves_data": bool(moves), "expected": [_, *_] as tensors}:
            try:
                expected = [read_dump(folder / t["file"], np.dtype(t["dtype"]), tuple(t["shape"])) for t in tensors]
                return LayerCase(printable(kind), target, expected, moves)
            except AclRefError:
                raise
            except (LookupError, TypeError, ValueError):
                pass
    raise file_error(folder / LAYER_FILE, "is not as `acl-ref model --export` writes it; export the layer again")
