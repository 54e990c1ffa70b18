"""Cutting a model's inputs into groups, and sharing the groups among the cores. It never changes an output."""

import math
from collections.abc import Callable

from ..engine import workers
from .blas_threads import single_threaded_blas

# A group's largest tensor has about this many elements: few enough for the cache, and enough that NumPy's own work
# outweighs Python's, during which the other threads must wait.
GROUP_ELEMENTS = 1 << 21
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
    with single_threaded_blas(), workers.tuning(threads=1):
        workers.for_each(lambda start: work(slice(start, min(start + size, count))), range(0, count, size), threads)
