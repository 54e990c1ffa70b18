"""Writing files so that a failure leaves nothing half-written, and nothing is overwritten unasked."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .names import file_error, printable


def require_absent(path: Path, force: bool) -> None:
    """Raise a BadFileError if something is at `path`, unless `force` allows overwriting it."""
    if os.path.lexists(path) and not force:
        raise file_error(path, "exists already; pass --force to overwrite it")


def require_no_input(path: Path, inputs: Iterable[Path]) -> None:
    """Raise a BadFileError if `path`, which is about to be written, is one of a command's inputs under any name."""
    for given in inputs:
        if is_same_file(path, given):
            raise file_error(path, f"writing this would replace the input {printable(given)}")


def is_same_file(first: Path, second: Path) -> bool:
    """Whether both paths exist and lead to one file, perhaps through links or in another letter case."""
    return first.exists() and second.exists() and first.samefile(second)


def files_below(folder: Path) -> list[str]:
    """The files in `folder` and in the folders inside it, as sorted paths from there. Links are not followed."""
    files = (entry for entry in folder.rglob("*") if entry.is_file() and not entry.is_symlink())
    return sorted(file.relative_to(folder).as_posix() for file in files)


@contextmanager
def staged(path: Path, force: bool, outdated: Collection[str] = ()) -> Iterator[Path]:
    """Give a hidden path to write a file or a folder at, and move that to `path` only if the block succeeds.

    A folder that exists stays where it is, and loses only the files that are written anew or named in `outdated`.
    """
    require_absent(path, force)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise file_error(path, "is neither a file nor a folder, and will not be replaced")
    if in_the_way := next(filter(Path.is_file, path.parents), None):
        raise file_error(in_the_way, "is a file, but must be a folder")
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    folder.mkdir(parents=True, exist_ok=True)
    # Named before anything is made, so that an interrupt at any moment finds what there is to remove.
    new, old = (folder / f".partial-{os.urandom(8).hex()}" for _ in range(2))
    try:
        yield new
        _put_in_place(new, path, old, outdated)
    finally:
        try:
            _remove(new, old)
        finally:
            _remove(new, old)  # in case the first attempt was itself interrupted


def _put_in_place(new: Path, path: Path, old: Path, outdated: Collection[str]) -> None:
    """Move what is at `new` to `path`. The files that it displaces go to `old`, and come back if a move fails."""
    if path.exists() and new.is_dir() != path.is_dir():
        raise file_error(path, f"is a {'folder' if path.is_dir() else 'file'}, and will not be replaced")
    if not path.is_dir():
        new.replace(path)
        return
    written = files_below(new)
    dropped = [name for name in sorted({*outdated, *written}) if os.path.lexists(path / name)]
    for name in dropped:
        if (path / name).exists() and not (path / name).is_file():
            raise file_error(path / name, "is not a file, and will not be replaced")
    # Every old file leaves before a new one arrives, so that not even a killed process leaves a mixture.
    moves = [(path / name, old / str(number)) for number, name in enumerate(dropped)]
    moves += [(new / name, path / name) for name in written]
    old.mkdir()
    try:
        for source, destination in moves:
            destination.parent.mkdir(exist_ok=True)
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(moves):
            if not os.path.lexists(source):
                destination.rename(source)
        raise
    for inner_folder in {(path / name).parent for name in dropped} - {path}:
        with suppress(OSError):  # it stays unless it is empty now
            inner_folder.rmdir()


def _remove(*paths: Path) -> None:
    """Delete each file or whole folder, if it exists."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
