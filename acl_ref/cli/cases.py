"""Loading the case that a command names."""

from pathlib import Path

from ..call import Call
from ..errors import AclRefError, BadFileError
from ..files.read_case import case_file, read_case
from ..plan import Output


def load(path: Path, target: str | None) -> tuple[Call, Output]:
    """The call, checked by its operator but not yet run, so that a bad argument is blamed on its file."""
    call = read_case(path)
    call = call.replace(target=target) if target else call
    try:
        return call, call.plan().output
    except AclRefError as error:
        raise BadFileError(f"{case_file(path)}: {error}") from None
