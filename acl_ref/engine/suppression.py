"""Greedy suppression, on batches of candidates, and only until enough are kept."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..checks import Array

_BATCH = 128


def _batches(parts: Iterable[Array]) -> Iterator[Array]:
    waiting = np.empty(0, np.intp)
    for part in parts:
        waiting = np.concatenate([waiting, part])
        while waiting.size >= _BATCH:
            yield waiting[:_BATCH]
            waiting = waiting[_BATCH:]
    yield waiting


def greedy(parts: Iterable[Array], tolerates: Callable[[Array, Array], Array], most: int) -> Array:
    """The first `most` candidates that each kept one before them tolerates. `tolerates(earlier, later)` broadcasts."""
    kept: list[int] = []
    for batch in _batches(parts):
        batch = batch[tolerates(np.array(kept, np.intp)[:, None], batch).all(axis=0)]
        within_batch = tolerates(batch[:, None], batch)
        alive = np.ones(batch.size, bool)
        for place, candidate in enumerate(batch.tolist()):
            if alive[place]:
                kept.append(candidate)
                alive &= within_batch[place]
        if len(kept) >= most:
            break
    return np.array(kept[:most], np.intp)
