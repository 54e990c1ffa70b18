"""One tensor in a file: npy, raw little-endian binary, hexadecimal or decimal text."""

import warnings
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import numpy as np

from ..checks import Array, Dtype
from ..errors import BadFileError
from ..geometry import Shape
from .needed import Needed
from .text_dumps import read_text

DUMP_FORMS = ("npy", "raw", "hex", "decimal")
_BY_SUFFIX = {
    ".npy": "npy",
    ".npz": "npy",
    ".bin": "raw",
    ".raw": "raw",
    ".dec": "decimal",
    ".hex": "hex",
    ".mem": "hex",
    ".memh": "hex",
}
MAX_TEXT_BYTES = 1 << 28
MAX_NPZ_BYTES = 1 << 30
_CHUNK = 1 << 16


def form_of(path: Path) -> str | None:
    """None for text that may be decimal or hexadecimal."""
    return _BY_SUFFIX.get(path.suffix.lower())


def file_size(path: Path) -> int:
    if not path.is_file():
        raise BadFileError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    return path.stat().st_size


def read_npy(path: Path) -> Array:
    """An .npy file, or an .npz with one array. Nothing is ever unpickled."""
    file_size(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Mapped, not loaded, so that a header cannot make us allocate.
            array = _only_array(path) if path.suffix.lower() == ".npz" else np.lib.format.open_memmap(path, "r")
    except BadFileError:
        raise
    except Exception as error:  # a damaged header raises whatever the literal parser meets
        if isinstance(error, OSError) and error.strerror:
            raise BadFileError(f"{path}: cannot be read: {error.strerror}") from None
        raise BadFileError(f"{path}: not a whole {path.suffix} file of numbers ({str(error)[:120]})") from None
    if array.dtype.kind not in "iuf":
        raise BadFileError(f"{path}: holds {array.dtype}, but must hold integers or floats")
    return np.asarray(array)


def _only_array(path: Path) -> Array:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if len(members) != 1:
            names = ", ".join(repr(member.filename.removesuffix(".npy")) for member in members[:20])
            raise BadFileError(f"{path}: holds {len(members)} arrays ({names}), but must hold one")
        if (size := members[0].file_size) > MAX_NPZ_BYTES:
            raise BadFileError(f"{path}: unpacks to {size:,} bytes, more than the {MAX_NPZ_BYTES:,} allowed; use .npy")
        with archive.open(members[0]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)


def read_dump(path: Path, dtype: Dtype, shape: Shape, form: str | None = None) -> Array:
    """A tensor of `shape`. Values are never rounded to fit `dtype`, so the array may have a wider type."""
    return read_dump_with_notes(path, dtype, shape, form)[0]


def read_dump_with_notes(path: Path, dtype: Dtype, shape: Shape, form: str | None = None) -> tuple[Array, list[str]]:
    """The tensor, and for a report a note on each line of text that was skipped."""
    form = form or form_of(path)
    if form == "npy":
        return _shaped_npy(path, dtype, shape), []
    if form == "raw":
        return _read_raw(path, dtype, shape), []
    needed, size = Needed.for_shape(shape), file_size(path)
    if size > (limit := MAX_TEXT_BYTES if needed.any_multiple else min(MAX_TEXT_BYTES, 2**20 + 100 * needed.values)):
        raise BadFileError(f"{path}: {size:,} bytes of text is more than the {limit:,} allowed for {needed} values")
    text = path.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise BadFileError(f"{path}: not UTF-8 text; save UTF-16 as UTF-8, and name binary files .bin or .npy")
    array, notes = read_text(str(path), text, dtype, needed, form)
    return array.reshape(shape), notes


def _shaped_npy(path: Path, dtype: Dtype, shape: Shape) -> Array:
    """The file keeps its own type, and its own shape unless that is just flat or squeezed."""
    array, needed = read_npy(path), Needed.for_shape(shape)
    if array.dtype.kind == "f" != dtype.kind:
        raise BadFileError(f"{path}: holds {array.dtype}, but must hold integers ({dtype})")
    lengths = [n for n in array.shape if n != 1]
    if len(lengths) <= 1 and not needed.allows(array.size):
        raise BadFileError(f"{path}: the file has {array.size:,} values, but {needed} are needed")
    return array.reshape(shape) if len(lengths) <= 1 or lengths == [n for n in shape if n != 1] else array


def _read_raw(path: Path, dtype: Dtype, shape: Shape) -> Array:
    needed, size = Needed.for_shape(shape), file_size(path)
    needed_bytes = needed._replace(values=needed.values * dtype.itemsize)
    if not needed_bytes.allows(size):
        raise BadFileError(f"{path}: the file has {size:,} bytes, but {needed} {dtype} values take {needed_bytes}")
    return np.fromfile(path, dtype.newbyteorder("<")).reshape(shape)


def write_dump(file: BinaryIO, array: Array, form: str) -> None:
    """Hex has one value a line, for $readmemh; decimal has one row a line."""
    if form == "npy":
        np.save(SimpleNamespace(write=file.write), array)  # given a real file, NumPy turns Ctrl-C into a TypeError
        return
    flat, width = array.reshape(-1), (1, *array.shape)[-1]
    for start in range(0, flat.size, _CHUNK):
        piece = flat[start : start + _CHUNK]
        if form == "raw":
            file.write(piece.astype(array.dtype.newbyteorder("<")).tobytes())
        elif form == "hex":
            file.write(piece.astype(array.dtype.newbyteorder(">")).tobytes().hex("\n", array.itemsize).encode() + b"\n")
        else:
            # Each distinct value is formatted once, padded with NULs to one length.
            distinct, which = np.unique(piece.view(f"u{array.itemsize}"), return_inverse=True)
            words = np.array([f"{value!s} " for value in distinct.view(array.dtype)], "S")[which]
            ends = words[(-start - 1) % width :: width]
            ends[...] = np.strings.replace(ends, b" ", b"\n") if ends.size else ends
            file.write(words.tobytes().replace(b"\0", b""))
