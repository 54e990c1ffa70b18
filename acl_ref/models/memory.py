"""Refusing a model that cannot fit in memory, before it starts to run."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from ..errors import BadValueError

MAX_BYTES_FOR_ONE_INPUT = 8 << 30  # of tensors that are held at once. Real quantized models need far less.
_ALWAYS_FITS = 64 << 20  # bytes for which the system is not asked
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def process_limit() -> int:
    """The most bytes that this process could hold: the least of the machine's, its container's and its own limit."""
    limits = [sys.maxsize]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or it has no limit
            limits.append(int(Path(path).read_text("ascii")))
    return min(limit for limit in limits if limit > 0)


def fits(needed: int) -> bool:
    """Whether this process could hold so many bytes."""
    return needed <= _ALWAYS_FITS or needed <= process_limit()


def require_room(for_one_input: int, for_results: int = 0) -> None:
    """Raise a BadValueError unless there is room for the tensors of one input, and for the results of all inputs."""
    needed = for_one_input + for_results
    if for_one_input > MAX_BYTES_FOR_ONE_INPUT:
        limit = f"{_in_gib(MAX_BYTES_FOR_ONE_INPUT)} for one input"
    elif not fits(needed):
        limit = f"{_in_gib(process_limit())}, which is all the memory that this process can have"
    else:
        return
    raise BadValueError(f"the model's tensors need {_in_gib(needed)} at once, but must need at most {limit}")


def _in_gib(size: int) -> str:
    return f"{size / 2**30:,.2f} GiB"
