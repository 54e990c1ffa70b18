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
    """A hidden place beside `path` to write a file or folder at. It becomes `path` only if the block succeeds.

    Files of a folder that is replaced are kept, unless the new one has their names or they are named in `outdated`.
    """
    require_absent(path, force)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise BadFileError(f"{path} is neither a file nor a folder, and will not be replaced")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # Named before anything is made, so that an interrupt at any moment finds what there is to remove.
    new, old = (path.with_name(f".partial-{os.urandom(8).hex()}") for _ in range(2))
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
    dropped = {*outdated, *(entry.name for entry in new.iterdir())}
    shutil.copytree(
        path, new, symlinks=True, ignore=lambda at, _: dropped if Path(at) == path else (), dirs_exist_ok=True
    )
    try:
        path.rename(old)
        new.rename(path)
    finally:
        if not path.exists():
            old.rename(path)


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
