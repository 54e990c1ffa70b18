"""Writing files so that a failure leaves nothing half-written, and nothing is overwritten unasked."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import BadFileError


def require_absent(path: Path, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise BadFileError(f"{path} exists already; pass --force to overwrite it")


@contextmanager
def staged(path: Path, force: bool, outdated: Collection[str] = ()) -> Iterator[Path]:
    """A hidden place to write a file or folder at. It becomes `path` only if the block succeeds.

    A folder that exists stays where it is, and loses only the files that are written anew or named in `outdated`.
    """
    require_absent(path, force)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise BadFileError(f"{path} is neither a file nor a folder, and will not be replaced")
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
    if not (new.is_dir() and path.is_dir()):
        new.replace(path)
        return
    written = sorted(entry.name for entry in new.iterdir())
    dropped = [name for name in sorted({*outdated, *written}) if os.path.lexists(path / name)]
    # Every old file leaves before a new one arrives, so that not even a killed process leaves a mixture.
    moves = [(path / name, old / name) for name in dropped] + [(new / name, path / name) for name in written]
    old.mkdir()
    try:
        for source, destination in moves:
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(moves):
            if not os.path.lexists(source):
                destination.rename(source)
        raise


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
