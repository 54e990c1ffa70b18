"""Sharing many inputs among the cores. It decides how fast the outputs come, never what they are."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

from ..engine import workers
from ..errors import needs_extra

# A group's largest tensor has about this many elements: few enough for the cache, and enough that NumPy's own work
# outweighs Python's, during which the other threads must wait.
GROUP_ELEMENTS = 1 << 23
_LARGEST_PART = 1 << 14
_WORTH_THREADS = 1 << 16  # elements


def largest_group(largest_tensor: int) -> int:
    return max(GROUP_ELEMENTS // max(largest_tensor, 1), 1)


def part_size(largest_tensor: int) -> int:
    """How many inputs to hand over at a time, for a caller that cannot hold them all: a few groups for each thread."""
    return min(4 * workers.current_tuning().threads_for_inputs * largest_group(largest_tensor), _LARGEST_PART)


def for_each(work: Callable[[slice], None], count: int, largest_tensor: int) -> None:
    """Call `work` on groups that make up `count` inputs, each thread on groups of its own."""
    if count == 0:
        return
    if count == 1 or count * largest_tensor < _WORTH_THREADS:
        work(slice(0, count))
        return
    # Equal groups, as many for each thread, so that none is left waiting at the end.
    threads = workers.current_tuning().threads_for_inputs
    rounds = math.ceil(count / (largest_group(largest_tensor) * threads))
    size = math.ceil(count / (rounds * threads))
    with _blas_limit()(), workers.tuning(threads=1):
        workers.for_each(lambda start: work(slice(start, min(start + size, count))), range(0, count, size), threads)


@cache
def _blas_limit() -> Callable[[], AbstractContextManager[object]]:
    """A context that holds BLAS to one thread. Its own threads would fight ours for the cores."""
    with needs_extra("tflite"):
        from threadpoolctl import ThreadpoolController

    controller = ThreadpoolController()  # finding the libraries takes a millisecond
    return lambda: controller.limit(limits=1, user_api="blas")
