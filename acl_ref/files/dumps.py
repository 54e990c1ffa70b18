"""One tensor in a file: npy, raw little-endian binary, hexadecimal or decimal text."""

import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import numpy as np

from ..checks import Array, Dtype
from ..errors import BadFileError
from ..geometry import Shape
from .names import file_error, printable
from .needed import Needed
from .text_dumps import read_text

DUMP_FORMATS = ("npy", "raw", "hex", "decimal")
_BY_SUFFIX = {
    ".npy": "npy",
    ".npz": "npy",
    ".pb": "npy",  # like NumPy's files, ONNX's state their own type and shape
    ".bin": "raw",
    ".raw": "raw",
    ".dec": "decimal",
    ".hex": "hex",
    ".mem": "hex",
    ".memh": "hex",
}
MAX_TEXT_BYTES = 1 << 28
MAX_NPZ_BYTES = 1 << 30
_MOST_BYTES_LOADED = 1 << 24  # a larger .npy file is mapped, and read only as far as it is used
_CHUNK = 1 << 16


def format_of(path: Path) -> str | None:
    """The dump format that a file's suffix stands for, or None for text that may be decimal or hexadecimal."""
    return _BY_SUFFIX.get(path.suffix.lower())


def file_size(path: Path) -> int:
    """The size in bytes. Raises a BadFileError for a path that is missing, or is a folder, pipe or device."""
    if not path.is_file():
        raise file_error(path, f"{'not a regular file' if path.exists() else 'no such file'}")
    return path.stat().st_size


@contextmanager
def _reading_array_file(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading an .npy, .npz or .pb file into a BadFileError that names it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (BadFileError, ModuleNotFoundError):
        raise
    except Exception as error:  # a damaged header raises whatever the literal parser meets
        if isinstance(error, OSError) and error.strerror:
            raise file_error(path, f"cannot be read: {error.strerror}") from None
        raise file_error(path, f"not a whole {printable(path.suffix)} file of numbers ({str(error)[:120]})") from None


def read_npy(path: Path, name: str | None = None) -> Array:
    """Read an .npy or .pb file, or the array `name` of an .npz, by default its only one. Nothing is unpickled."""
    size = file_size(path)
    with _reading_array_file(path):
        if path.suffix.lower() == ".pb":
            from .tensor_proto import read_tensor_proto

            array = read_tensor_proto(path)
        elif path.suffix.lower() == ".npz":
            array = _array_in_npz(path, name)
        elif size <= _MOST_BYTES_LOADED:  # a mapping keeps its file open, and a folder may have thousands of cases
            with path.open("rb") as file:
                array = np.lib.format.read_array(file, allow_pickle=False)
        else:
            array = np.lib.format.open_memmap(path, "r")
    if array.dtype == bool:
        array = array.view(np.uint8)
    if array.dtype.kind not in "iuf":
        raise file_error(path, f"holds {array.dtype}, but must hold integers or floats")
    return np.asarray(array)


def names_in_npz(path: Path) -> list[str]:
    """The names of the arrays in an .npz file."""
    file_size(path)
    with _reading_array_file(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def _array_in_npz(path: Path, name: str | None) -> Array:
    """Read the array of an .npz file that has this name, or without a name its only one."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist() if name is None else [archive.getinfo(f"{name}.npy")]
        if len(members) != 1:
            names = ", ".join(repr(member.filename.removesuffix(".npy")) for member in members[:20])
            raise file_error(path, f"holds {len(members)} arrays ({names}), but must hold one")
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_NPZ_BYTES:
            raise file_error(path, f"unpacks to {size:,} bytes, more than the {MAX_NPZ_BYTES:,} allowed; use .npy")
        with archive.open(members[0]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)


def text_of(path: Path) -> str:
    """A text file's content, with \\n for each line end. It is UTF-8, or UTF-16 as PowerShell's `>` writes it."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.read_text(encoding, "replace")


def read_dump(path: Path, dtype: Dtype, shape: Shape, dump_format: str | None = None) -> Array:
    """Read an input tensor of `shape`. Values are never rounded to fit `dtype`, so the array may have a wider type."""
    return read_dump_with_notes(path, dtype, shape, dump_format, is_input=True)[0]


def read_dump_with_notes(
    path: Path, dtype: Dtype, shape: Shape, dump_format: str | None = None, *, is_input: bool = False
) -> tuple[Array, list[str]]:
    """Read a tensor, and give with it a note on each line of text that was skipped.

    Unless it `is_input`, the tensor is an output to be judged, and is a masked array if it has unknown values (`xx`).
    """
    dump_format = dump_format or format_of(path)
    if dump_format == "npy":
        return in_shape(path, read_npy(path), dtype, shape), []
    if dump_format == "raw":
        return _read_raw(path, dtype, shape), []
    needed, size = Needed.for_shape(shape), file_size(path)
    limit = MAX_TEXT_BYTES if needed.any_multiple else min(MAX_TEXT_BYTES, 2**20 + 100 * needed.values)
    if size > limit:
        raise file_error(path, f"{size:,} bytes of text is more than the {limit:,} allowed for {needed} values")
    text = text_of(path)
    if "\0" in text:
        raise file_error(path, "not text; name a binary file .bin or .npy")
    return read_text(path, text, dtype, shape, dump_format, is_input)


def in_shape(path: Path, array: Array, dtype: Dtype, shape: Shape) -> Array:
    """Give a NumPy file's array `shape`, if it is flat or differs only in axes of length 1. Else it keeps its own."""
    needed = Needed.for_shape(shape)
    if array.dtype.kind == "f" != dtype.kind:
        raise file_error(path, f"holds {array.dtype}, but must hold integers ({dtype})")
    lengths = [n for n in array.shape if n != 1]
    if len(lengths) <= 1 and not needed.allows(array.size):
        raise file_error(path, f"the file has {array.size:,} values, but {needed} are needed")
    return array.reshape(shape) if len(lengths) <= 1 or lengths == [n for n in shape if n != 1] else array


def _read_raw(path: Path, dtype: Dtype, shape: Shape) -> Array:
    """Read a file that has only the values, little-endian and in C order."""
    needed, size = Needed.for_shape(shape), file_size(path)
    needed_bytes = needed._replace(values=needed.values * dtype.itemsize)
    if not needed_bytes.allows(size):
        raise file_error(path, f"the file has {size:,} bytes, but {needed} {dtype} values take {needed_bytes}")
    return np.fromfile(path, dtype.newbyteorder("<")).reshape(shape)


def write_dump(file: BinaryIO, array: Array, dump_format: str) -> None:
    """Write a tensor to an open file. Hex has one value on a line, for $readmemh, and decimal has one row on a line."""
    if dump_format == "npy":
        np.save(SimpleNamespace(write=file.write), array)  # given a real file, NumPy turns Ctrl-C into a TypeError
        return
    flat, width = array.reshape(-1), (1, *array.shape)[-1]
    for start in range(0, flat.size, _CHUNK):
        piece = flat[start : start + _CHUNK]
        if dump_format == "raw":
            file.write(piece.astype(array.dtype.newbyteorder("<")).tobytes())
        elif dump_format == "hex":
            file.write(piece.astype(array.dtype.newbyteorder(">")).tobytes().hex("\n", array.itemsize).encode() + b"\n")
        else:
            # Each distinct value is formatted once, padded with NULs to one length.
            distinct, which = np.unique(piece.view(f"u{array.itemsize}"), return_inverse=True)
            words = np.array([f"{value!s} " for value in distinct.view(array.dtype)], "S")[which]
            ends = words[(-start - 1) % width :: width]
            ends[...] = np.strings.replace(ends, b" ", b"\n") if ends.size else ends
            file.write(words.tobytes().replace(b"\0", b""))
