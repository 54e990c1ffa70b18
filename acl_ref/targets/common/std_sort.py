"""The order that GCC's std::sort gives. It is not stable, and which of two equal scores comes first decides a proposal.

It is a quicksort down to parts of 16, which a stable insertion sort finishes. Too deep a part goes to a heap sort.
"""

from collections.abc import Iterator

import numpy as np

from ...checks import Array

_SMALL_PART = 16


def descending(indices: Array, keys: Array) -> Iterator[Array]:
    """`indices` from the largest of their `keys` to the smallest, part by part, so that a caller may stop early."""
    pending = [(indices.copy(), 2 * (indices.size.bit_length() - 1))]
    while pending:
        part, levels_left = pending.pop()
        if part.size <= _SMALL_PART:
            yield part[np.argsort(-keys[part], kind="stable")]
        elif levels_left == 0:
            yield partial_sort(part, keys, part.size)
        else:
            _put_median_first(part, keys)
            cut = _partition(part, keys)
            pending += [(part[cut:], levels_left - 1), (part[:cut], levels_left - 1)]


def _put_median_first(part: Array, keys: Array) -> None:
    """Choose the quicksort's pivot, the median of the second, middle and last key, and swap it to the front."""
    second, middle, last = 1, part.size // 2, part.size - 1
    a, b, c = keys[part[[second, middle, last]]]
    if a > b:
        median = middle if b > c else last if a > c else second
    else:
        median = second if a > c else last if b > c else middle
    part[0], part[median] = part[median], part[0]


def _partition(part: Array, keys: Array) -> int:
    """Move the keys above the first one, the pivot, before those below it. Returns where the second group starts.

    Two scans close in from the ends, and swap the keys that they stop at until they meet.
    """
    values = keys[part]
    pivot = values[0]
    left_stops = 1 + np.flatnonzero(values[1:] <= pivot)
    right_stops = np.flatnonzero(values >= pivot)[::-1]
    pairs = min(left_stops.size, right_stops.size)
    swaps = np.count_nonzero(left_stops[:pairs] < right_stops[:pairs])
    left, right = left_stops[:swaps], right_stops[:swaps]
    part[left], part[right] = part[right], part[left]
    # The left scan ends at its next stop, or at the last value that was swapped to the right.
    return int(min([*left_stops[swaps : swaps + 1], *right[-1:]]))


def partial_sort(indices: Array, keys: Array, count: int) -> Array:
    """The `count` indices with the largest keys, largest first, ordered as by GCC's std::partial_sort."""
    heap: list[int] = indices[:count].tolist()  # the smallest key is on top

    def insert(item: int, top: int, size: int) -> None:
        """The hole at `top` sinks to the bottom, and `item` rises from there."""
        hole = top
        while (child := 2 * hole + 1) < size:
            if child + 1 < size and keys[heap[child + 1]] <= keys[heap[child]]:
                child += 1
            heap[hole], hole = heap[child], child
        while hole > top and keys[heap[parent := (hole - 1) // 2]] > keys[item]:
            heap[hole], hole = heap[parent], parent
        heap[hole] = item

    for top in reversed(range(len(heap) // 2)):
        insert(heap[top], top, len(heap))
    for item in indices[count:].tolist():
        if keys[item] > keys[heap[0]]:
            insert(item, 0, count)
    for size in reversed(range(1, len(heap))):
        item, heap[size] = heap[size], heap[0]
        insert(item, 0, size)
    return np.array(heap)
