"""Holding BLAS to one thread while a model runs.

A model's matrix products are small, and other work comes between them. BLAS's own threads then gain little, fight ours
for the cores, and make a run many times slower whenever the machine has anything else to do.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from ..errors import needs_extra

_limiting = threading.Lock()  # held by the one call that has changed BLAS's setting


@cache
def _blas_libraries() -> Any:
    """threadpoolctl's handle on the BLAS libraries that are loaded. Finding them takes a millisecond."""
    with needs_extra("tflite"):
        from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """A context in which BLAS has one thread.

    That setting belongs to the whole process. So where calls overlap, only the first changes and restores it. Another
    would find one thread, and might restore that last. threadpoolctl also lets only one thread make changes.
    """
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _blas_libraries().limit(limits=1):
            yield
    finally:
        _limiting.release()
