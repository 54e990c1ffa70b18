"""Threads, and the settings that say how work is shared among them. None of this changes a quantized result."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from .. import checks
from ..hooks import current_hook

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Task = TypeVar("Task")

MAX_BLOCK = 1 << 18  # output elements
MAX_THREADS = 4  # each holds a few blocks of temporaries, and together they must stay under 64 MiB
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Tuning(NamedTuple):
    """The settings that are in force."""

    threads: int  # how many threads share the blocks of one operator
    block: int  # the most output elements that are computed at a time
    threads_for_inputs: int  # how many threads each take their own inputs through a model
    shortcuts: bool


_DEFAULT = Tuning(min(CORES, MAX_THREADS), MAX_BLOCK, CORES, shortcuts=True)
_tuning = ContextVar("tuning", default=_DEFAULT)
current_tuning = _tuning.get


@contextmanager
def tuning(*, threads: int | None = None, block: int | None = None, shortcuts: bool | None = None) -> Iterator[None]:
    """Change how results are computed inside a `with` block. Quantized results stay the same; only speed changes.

    The settings hold for the calling thread and for the threads that acl_ref starts on its behalf. A thread that you
    start yourself needs its own `with` block. A setting that is left out keeps its current value.

    Args:
        threads: The most threads to use. By default there is one for each core.
        block: The most output elements to compute at a time, up to the default of 262,144.
        shortcuts: If False, every value comes from running the kernel's own instructions, and never from a table of
            their results, a formula that was checked against them, or the plan of an earlier call.

    Returns:
        A context manager.

    Raises:
        BadTypeError: A setting has the wrong type.
        BadValueError: A setting is out of its range.
    """
    settings = current_tuning()
    if threads is not None:
        threads = checks.integer("threads", threads, 1, max(CORES, MAX_THREADS))
        settings = settings._replace(threads=min(threads, MAX_THREADS), threads_for_inputs=threads)
    if block is not None:
        settings = settings._replace(block=checks.integer("block", block, 1, MAX_BLOCK))
    if shortcuts is not None:
        settings = settings._replace(shortcuts=checks.flag("shortcuts", shortcuts))
    token = _tuning.set(settings)
    try:
        yield
    finally:
        _tuning.reset(token)


def shortcuts_allowed() -> bool:
    """Whether something quicker may stand in for a kernel's instructions. A hook must see them really run."""
    return current_tuning().shortcuts and current_hook() is None


@cache
def keep_freed_blocks() -> None:
    """Make the allocator reuse temporaries, instead of returning them to the system and page-faulting on the next.

    glibc does so for anything smaller than the largest allocation that has yet been freed, up to 32 MiB. So this makes
    and frees such an allocation, once. Its memory is never touched, and so costs nothing.
    """
    with suppress(MemoryError):
        np.empty(31 << 20, np.uint8)


@cache
def _pool() -> ThreadPoolExecutor:
    """The helper threads that all calls share."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and small calls never need it

    return ThreadPoolExecutor(max(CORES, MAX_THREADS) - 1, "acl_ref")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def _start_helpers(work: Callable[[], None], count: int) -> list[Future[None]]:
    """Have up to `count` helper threads call `work`. There are fewer if the system refuses to start more."""
    helpers = []
    try:
        for _ in range(count):
            helpers.append(_pool().submit(copy_context().run, work))
    except RuntimeError:
        # The pool has queued the work all the same, and gave no future to wait for. Start afresh next time.
        with suppress(RuntimeError):
            _pool().shutdown(cancel_futures=True)
        _pool.cache_clear()
    return helpers


def for_each(work: Callable[[Task], None], tasks: Sequence[Task], threads: int) -> None:
    """Call `work` on every task, on the calling thread and up to `threads` - 1 helpers."""
    pending = deque(tasks)

    def drain() -> None:
        try:
            while True:
                try:
                    task = pending.popleft()
                except IndexError:
                    return
                work(task)
        finally:
            pending.clear()  # after an error, the other threads stop too

    helpers = _start_helpers(drain, min(threads, len(tasks)) - 1)
    try:
        drain()
    finally:
        # A helper that is still busy with another call is not waited for.
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
