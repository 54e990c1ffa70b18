"""Showing how far a long job has got."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Count the items on a terminal, once the work has taken long enough to wonder."""
    due, shown = time.monotonic() + 0.3, False
    try:
        for done, item in enumerate(items):
            if time.monotonic() > due and sys.stderr.isatty():
                print(f"\r{doing} {done:,} of {total:,}", end="", file=sys.stderr, flush=True)
                due, shown = time.monotonic() + 0.1, True
            yield item
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
