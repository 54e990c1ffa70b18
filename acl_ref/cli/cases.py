"""Loading the case that a command names."""

from pathlib import Path

from ..call import Call
from ..errors import AclRefError
from ..files.names import file_error
from ..files.overwrite import LAYER_FILE
from ..files.read_case import case_file, read_case


def load(path: Path, target: str | None) -> Call:
    """Read a case, perhaps for another target, and have its operator check it, so that an error can name the file."""
    if (path / LAYER_FILE).exists():
        raise file_error(path, "is a layer that is not one operator's call; its golden output is in its expected files")
    call = read_case(path)
    call = call.replace(target=target) if target else call
    try:
        call.plan()
    except AclRefError as error:
        raise file_error(case_file(path), error) from None
    return call
