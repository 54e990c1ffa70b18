"""Cutting a model's inputs into groups, and sharing the groups among the cores. It never changes an output."""

import math
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

from ..engine import workers
from ..errors import needs_extra

# A group's largest tensor has about this many elements: few enough for the cache, and enough that NumPy's own work
# outweighs Python's, during which the other threads must wait.
GROUP_ELEMENTS = 1 << 23
_LARGEST_PART = 1 << 14  # inputs
_WORTH_THREADS = 1 << 16  # elements


def largest_group(largest_tensor: int) -> int:
    """How many inputs go through a model together, if its largest tensor has so many elements for each input."""
    return max(GROUP_ELEMENTS // max(largest_tensor, 1), 1)


def part_size(largest_tensor: int) -> int:
    """How many inputs to hand over at a time, for a caller that cannot hold them all: a few groups for each thread."""
    return min(4 * workers.current_tuning().threads_for_inputs * largest_group(largest_tensor), _LARGEST_PART)


def for_each(work: Callable[[slice], None], count: int, largest_tensor: int) -> None:
    """Cut `count` inputs into groups, and call `work` with the slice of each group, on several threads."""
    if count == 0:
        return
    if count == 1 or count * largest_tensor < _WORTH_THREADS:
        work(slice(0, count))
        return
    # The groups are equal, and each thread gets as many, so that none is left waiting at the end.
    threads = workers.current_tuning().threads_for_inputs
    rounds = math.ceil(count / (largest_group(largest_tensor) * threads))
    size = math.ceil(count / (rounds * threads))
    with _single_threaded_blas, workers.tuning(threads=1):
        workers.for_each(lambda start: work(slice(start, min(start + size, count))), range(0, count, size), threads)


@cache
def _thread_pools() -> Any:
    """threadpoolctl's handle on the loaded BLAS libraries. Finding them takes a millisecond."""
    with needs_extra("tflite"):
        from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _SingleThreadedBlas:
    """A context that holds BLAS to one thread, since its own threads would fight ours for the cores.

    That setting belongs to the whole process. So where calls overlap, the first to enter sets it, and the last to leave
    restores what the first one found.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._restore.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._restore.close()

    def forget_users(self) -> None:
        """For the child of a fork, which has none of the threads that were inside the context."""
        self._lock, self._users = threading.Lock(), 0
        self._restore.close()


_single_threaded_blas = _SingleThreadedBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_single_threaded_blas.forget_users)
