"""Block size and threads. They decide how fast a result comes, never what it is."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from .. import checks

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Task = TypeVar("Task")

MAX_BLOCK = 1 << 18
MAX_THREADS = 4  # each holds a few blocks of temporaries, and together they must stay under 64 MiB


class Tuning(NamedTuple):
    threads: int  # that share one operator
    block: int
    threads_for_inputs: int  # that each take inputs of their own through a model


_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_DEFAULT = Tuning(min(_cores, MAX_THREADS), MAX_BLOCK, _cores)
_tuning = ContextVar("tuning", default=_DEFAULT)
current_tuning = _tuning.get


@contextmanager
def tuning(*, threads: int | None = None, block: int | None = None) -> Iterator[None]:
    """Inside this context, use at most so many threads and so many output elements at a time."""
    now = current_tuning()
    if threads is not None:
        threads = checks.integer("threads", threads, 1, max(_cores, MAX_THREADS))
        now = now._replace(threads=min(threads, MAX_THREADS), threads_for_inputs=threads)
    token = _tuning.set(now if block is None else now._replace(block=checks.integer("block", block, 1, MAX_BLOCK)))
    try:
        yield
    finally:
        _tuning.reset(token)


@cache
def keep_freed_blocks() -> None:
    """Make the allocator reuse temporaries, instead of returning them to the system and page-faulting on the next.

    glibc does so for anything smaller than the largest allocation yet freed, up to 32 MiB. This one is never touched.
    """
    with suppress(MemoryError):
        np.empty(31 << 20, np.uint8)


@cache
def _pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and small calls never need it

    return ThreadPoolExecutor(max(_cores, MAX_THREADS) - 1, "acl_ref")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def _start_helpers(work: Callable[[], None], count: int) -> list["Future[None]"]:
    """Up to `count` threads that call `work`. Where the system starts no more threads, there are fewer."""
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
