"""The files that `acl-ref model` reads: inputs, one or many, and dumps of layers."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..checks import Array
from ..errors import BadFileError, BadTypeError, BadValueError
from ..files.dumps import form_of, read_dump_with_notes, read_npy
from ..models.graph import Layer, Stack, TensorInfo
from ..models.model import Model
from .terminal import progress

_LAYER_FILE = re.compile(r"(?:layer|output|out|op)?[-_ ]?(\d{1,6})(?:[-_ .].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Inputs:
    """The values given for one of the model's inputs, read only when they are needed."""

    count: int
    read: Callable[[slice], Stack]
    is_set: bool = True  # a stack or a folder, as opposed to one input
    names: Sequence[str] = ()  # of the files in a folder
    notes: list[str] = field(default_factory=list)  # on the lines of text that reading has skipped

    @classmethod
    def of_one(cls, array: Array, notes: Sequence[str] = ()) -> "Inputs":
        return cls(1, lambda _: array[np.newaxis], is_set=False, notes=list(notes))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadValueError, BadTypeError) as error:
        raise BadFileError(f"{path}: {error}") from None


def _read(path: Path, info: TensorInfo, notes: list[str]) -> Array:
    """Checked against the tensor, but with its values as the file has them."""
    if info.problem:
        raise BadFileError(f"{path}: cannot be read, since the model has {info.problem} there")
    array, skipped = read_dump_with_notes(path, info.dtype, info.shape)
    notes += skipped
    with _naming(path):
        info.checked("the tensor", array)
    return array


def open_inputs(path: Path, info: TensorInfo) -> Inputs:
    notes: list[str] = []
    if path.is_dir():
        files = sorted((file for file in path.iterdir() if not file.name.startswith(".")), key=_natural_order)
        if not files:
            raise BadFileError(f"{path}: holds no inputs")
        names = [file.name for file in files]
        return Inputs(
            len(files),
            lambda part: np.stack([info.checked(file.name, _read(file, info, notes)) for file in files[part]]),
            names=names,
            notes=notes,
        )
    if form_of(path) != "npy" or (array := read_npy(path)).size == info.size or array.ndim < min(2, info.size):
        return Inputs.of_one(_read(path, info, notes), notes)
    if not array.size:
        raise BadFileError(f"{path}: holds no inputs")
    with _naming(path):
        stack = info.stack("the stack", array)

    def read(part: slice) -> Stack:
        with _naming(path):
            return info.converted("the stack", stack[part])

    return Inputs(len(stack), read)


def _natural_order(file: Path) -> list[str | int]:
    """So that 2.npy comes before 10.npy."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"([0-9]+)", file.name))]


def read_dumps(folder: Path, model: Model, notes: list[str]) -> dict[int, tuple[Array, ...]]:
    found = defaultdict[int, list[Path]](list)
    for file in sorted(folder.iterdir()):
        if not (named := _LAYER_FILE.fullmatch(file.stem)) or not file.is_file():
            print(f"acl-ref: skipping {file}, which is not named by a layer index", file=sys.stderr)
        elif (index := int(named[1])) >= len(model.layers):
            raise BadFileError(f"{file}: the model's layers are numbered 0 to {len(model.layers) - 1}")
        else:
            found[index].append(file)
    if not found:
        raise BadFileError(f"{folder}: holds no layer dumps; name them by index, as in 03.npy or layer_3.bin")
    return {
        index: _read_layer(model, model.layers[index], files, notes)
        for index, files in progress(found.items(), len(found), "reading")
    }


def _read_layer(model: Model, layer: Layer, files: list[Path], notes: list[str]) -> tuple[Array, ...]:
    if layer in model.unsupported and not any(map(model.is_read, layer.outputs)):
        return tuple(np.zeros(0) for _ in layer.outputs)  # nothing is done with it, and its shapes may be unknown
    outputs = zip(_in_output_order(layer, files), layer.outputs, strict=True)
    return tuple(_read(file, info, notes) for file, info in outputs)


def _in_output_order(layer: Layer, files: list[Path]) -> list[Path]:
    count = len(layer.outputs)
    if count == 1:
        if len(files) > 1:
            raise BadFileError(f"{files[1]}: layer {layer.index} already has a dump, {files[0].name}")
        return files
    by_position = {_output_position(file): file for file in files}
    if len(files) != count or by_position.keys() != set(range(count)):
        names = f"{layer.index:02}_0 to {layer.index:02}_{count - 1}"
        raise BadFileError(f"{files[0]}: layer {layer.index} has {count} outputs, so it needs a file for each, {names}")
    return [by_position[position] for position in range(count)]


def _output_position(file: Path) -> int | None:
    """The last number in a name such as 03_1.npy, which has two."""
    numbers = re.findall(r"[0-9]+", file.stem)
    return int(numbers[-1]) if len(numbers) > 1 else None
