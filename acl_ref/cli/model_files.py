"""The files that `acl-ref model` reads as a model's inputs: one, a stack of many, or a folder of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .. import checks
from ..checks import Array, Dtype
from ..errors import BadTypeError, BadValueError
from ..files.dumps import format_of, read_dump_with_notes, read_npy
from ..files.folders import visible_entries
from ..files.names import file_error
from ..files.needed import ANY_LENGTH
from ..models.graph import Stack, TensorInfo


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
        """Wrap a single value that has already been read."""
        return cls(1, lambda _: array[np.newaxis], is_set=False, notes=list(notes))

    def at(self, position: int) -> Array:
        """Read one of the values."""
        return self.read(slice(position, position + 1))[0, ...]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Make an error about an array name the file that the array came from."""
    try:
        yield
    except (BadValueError, BadTypeError) as error:
        raise file_error(path, error) from None


def type_in_files(path: Path, info: TensorInfo) -> Dtype:
    """The type that a file holds a tensor's values as: its own, or for booleans a byte."""
    if info.problem:
        raise file_error(path, f"cannot be read, since the model has {info.problem} there")
    return np.dtype(np.uint8) if info.dtype == bool else info.dtype


def as_in_model(array: Array, info: TensorInfo) -> Array:
    """An array from a file, with its zeros and ones as booleans if that is the tensor's type."""
    if info.dtype != bool:
        return array
    checks.integer("an element of the boolean tensor", np.max(array, initial=0), 0, 1)
    return array.astype(bool)


def _read_one(path: Path, info: TensorInfo, notes: list[str]) -> Array:
    """Read one value of a model's input from a file, and add any notes on skipped lines to `notes`."""
    array, skipped = read_dump_with_notes(path, type_in_files(path, info), info.shape, is_input=True)
    notes += skipped
    with blaming(path):
        return info.checked("the tensor", as_in_model(array, info))


def open_inputs(path: Path, info: TensorInfo, is_stream: bool) -> Inputs:
    """Open what the user gave for one of the model's inputs. In a stream, a file of any format may hold many frames."""
    notes: list[str] = []
    if path.is_dir():
        files = sorted(visible_entries(path), key=natural_order)
        if not files:
            raise file_error(path, "holds no inputs")

        def read_files(part: slice) -> Stack:
            return np.stack([_read_one(file, info, notes) for file in files[part]])

        return Inputs(len(files), read_files, names=[file.name for file in files], notes=notes)

    is_numpy_file = format_of(path) == "npy"
    if is_numpy_file and (array := read_npy(path)).size != info.size and array.ndim >= min(2, info.size):
        pass  # the file is a stack of inputs, and `array` holds it
    elif is_stream and info.size:
        frames = (ANY_LENGTH, *info.shape)
        array, notes = read_dump_with_notes(path, type_in_files(path, info), frames, is_input=True)
    else:
        return Inputs.of_one(_read_one(path, info, notes), notes)
    if not array.size:
        raise file_error(path, "holds no inputs")
    with blaming(path):
        stack = info.stack("the stack", as_in_model(array, info))

    def read_stack(part: slice) -> Stack:
        with blaming(path):
            return info.converted("the stack", stack[part])

    return Inputs(len(stack), read_stack, notes=notes)


def natural_order(file: Path) -> list[str | int]:
    """A sort key that puts 2.npy before 10.npy."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"([0-9]+)", file.name))]
