"""Ways to watch the engine at work on a call."""

import tracemalloc

import numpy as np

import acl_ref as acl
from acl_ref.engine.workers import MAX_THREADS


def without_shortcuts():
    """A context in which the instructions really run."""
    return acl.tuning(shortcuts=False)


def working_memory(call):
    """The peak in bytes, beyond the output, on as many threads as one operator can have."""
    tracemalloc.start()
    try:
        with acl.tuning(threads=MAX_THREADS):
            size = call.output().nbytes
        return tracemalloc.get_traced_memory()[1] - size
    finally:
        tracemalloc.stop()


def canonical(results):
    """The shape, type and bytes of each result, with one NaN for all."""
    described = []
    for result in results if isinstance(results, tuple | list) else [results]:
        data = np.asarray(result)
        data = np.where(np.isnan(data), np.nan, data) if data.dtype.kind == "f" else data
        described.append((data.shape, data.dtype, data.tobytes()))
    return described
