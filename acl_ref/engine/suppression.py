"""Non-maximum suppression. It works on a batch of candidates at a time, and stops as soon as enough are kept."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..checks import Array

_BATCH = 128


def _batches(parts: Iterable[Array]) -> Iterator[Array]:
    """The same candidates, regrouped into batches of one size. The last may be shorter."""
    waiting = np.empty(0, np.intp)
    for part in parts:
        waiting = np.concatenate([waiting, part])
        while waiting.size >= _BATCH:
            yield waiting[:_BATCH]
            waiting = waiting[_BATCH:]
    yield waiting


def greedy(parts: Iterable[Array], tolerates: Callable[[Array, Array], Array], most: int) -> Array:
    """Go through the candidates in order, and keep each that all those kept before it tolerate, up to `most`.

    `parts` gives the candidates' indices, some at a time. `tolerates(earlier, later)` takes indices that broadcast.
    """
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
