"""Block size and threads. They decide how fast a result comes, never what it is."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from queue import SimpleQueue
from typing import NamedTuple, TypeVar

import numpy as np

from . import checks

Task = TypeVar("Task")

MAX_BLOCK = 1 << 18
MAX_THREADS = 4  # each holds a few blocks of temporaries, and together they must stay under 64 MiB


class Tuning(NamedTuple):
    threads: int
    block: int


_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_DEFAULT = Tuning(min(_cores, MAX_THREADS), MAX_BLOCK)
_tuning = ContextVar("tuning", default=_DEFAULT)
current_tuning = _tuning.get


@contextmanager
def tuning(*, threads: int | None = None, block: int | None = None) -> Iterator[None]:
    """Inside this context, use at most so many threads and so many output elements at a time."""
    now = current_tuning()
    threads = now.threads if threads is None else checks.integer("threads", threads, 1, MAX_THREADS)
    block = now.block if block is None else checks.integer("block", block, 1, MAX_BLOCK)
    token = _tuning.set(Tuning(threads, block))
    try:
        yield
    finally:
        _tuning.reset(token)


@cache
def keep_freed_blocks() -> None:
    """Make the allocator reuse temporaries, instead of returning them to the system and page-faulting on the next.

    glibc does so for anything smaller than the largest allocation yet freed, up to 32 MiB. This one is never touched.
    """
    np.empty(31 << 20, np.uint8)


@cache
def _inbox(helper: int) -> SimpleQueue[Callable[[], None]]:
    inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            inbox.get()()

    threading.Thread(target=serve, name=f"acl_ref-{helper}", daemon=True).start()
    return inbox


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inbox.cache_clear)  # a child has none of its parent's threads


def for_each(work: Callable[[Task], None], tasks: list[Task], threads: int) -> None:
    """Call `work` on every task, on the calling thread and up to `threads` - 1 helpers."""
    pending = tasks[::-1]
    errors: list[BaseException] = []

    def drain() -> None:
        while not errors:
            try:
                task = pending.pop()
            except IndexError:
                return
            try:
                work(task)
            except BaseException as error:
                errors.append(error)

    def invite(helper: int) -> "threading.Lock":
        # Whoever takes the lock first wins, so the caller never waits for a helper that is busy with another call.
        busy, context = threading.Lock(), copy_context()

        def join_in() -> None:
            if busy.acquire(blocking=False):
                context.run(drain)
                busy.release()

        _inbox(helper).put(join_in)
        return busy

    helpers = [invite(helper) for helper in range(1, min(threads, len(tasks)))]
    drain()
    for busy in helpers:
        busy.acquire()
    if errors:
        raise errors[0]
