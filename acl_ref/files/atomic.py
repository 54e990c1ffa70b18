"""Writing files so that a failure leaves nothing half-written, and nothing is overwritten unasked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import BadFileError


def require_absent(path: Path, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise BadFileError(f"{path} exists already; pass --force to overwrite it")


@contextmanager
def staged(path: Path, force: bool) -> Iterator[Path]:
    """A hidden place beside `path` to write a file or folder at. It becomes `path` only if the block succeeds.

    Files of a folder that is replaced are kept, unless the new one has their names.
    """
    require_absent(path, force)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise BadFileError(f"{path} is neither a file nor a folder, and will not be replaced")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        yield new
        if not (new.is_dir() and path.is_dir()):
            new.replace(path)
            return
        written = {entry.name for entry in new.iterdir()}
        shutil.copytree(path, new, True, lambda at, _: written if Path(at) == path else (), dirs_exist_ok=True)
        try:
            path.rename(old)
            new.rename(path)
        finally:
            if not path.exists():
                old.rename(path)
