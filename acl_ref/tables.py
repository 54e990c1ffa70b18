"""Running a loop once on every value that its input can take, and looking the results up."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .checks import INT32_MAX, INT32_MIN, Array, Dtype

WORTH_A_TABLE = 1 << 15  # elements
_WORTH_PAIRS = 4 * WORTH_A_TABLE  # a table with an entry for every two bytes takes longer to make
_MAX_ENTRIES = 1 << 19  # of a staircase's table, which should stay in the cache
_USES = 8  # look-ups for each entry at which that table has paid for itself
_DISTANCES = (2.0 ** np.arange(0, 31, 1 / 8)).astype(np.int32)
_MARKS = np.concatenate([[INT32_MIN], -_DISTANCES[::-1], _DISTANCES, [INT32_MAX]]).astype(np.int32)  # 9% apart


def every_value(dtype: Dtype) -> Array:
    """All values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def by_bits(table: Array, values: Array, out: Array | None = None) -> Array:
    """table[the bits of each value]."""
    bits: Array = values if values.dtype.kind == "u" else values.view(np.uint8 if values.itemsize == 1 else np.uint16)
    return table.take(bits, None, out, "wrap")


@lru_cache(maxsize=8)
def _pair_table(entries: bytes) -> Array:
    """For a table of 256 entries, one of 65,536 that serves two neighbouring bytes with one look-up."""
    table = np.frombuffer(entries, f"u{len(entries) // 256}")
    return by_bits(table, every_value(np.dtype(np.uint16)).view(np.uint8)).view(f"u{2 * table.itemsize}")


def by_bytes(table: Array, values: Array) -> Array:
    """`by_bits` on a table of 256 entries, at twice the speed for large blocks."""
    if values.size < _WORTH_PAIRS:
        return by_bits(table, values)
    flat, pairs, even = values.ravel(), _pair_table(table.tobytes()), values.size // 2 * 2
    result = np.empty(flat.size, table.dtype)
    by_bits(pairs, flat[:even].view(np.uint16), result[:even].view(pairs.dtype))
    result[-1] = table[flat[-1]]
    return result.reshape(values.shape)


def by_two(table: Array, high: Array, low: Array) -> Array:
    """table[the bits of `high`, the bits of `low`], for two 8-bit arrays that broadcast."""
    index = high.view(np.uint8).astype(np.uint16)
    index <<= 8
    return by_bits(table, index | low.view(np.uint8).astype(np.uint16))


@lru_cache(maxsize=8)
def _every_result(loop: Callable[..., Array], dtype: Dtype, inputs: int) -> Array:
    return loop(*np.meshgrid(*[every_value(dtype)] * inputs, indexing="ij"))


def over_bytes(loop: Callable[..., Array]) -> Callable[..., Array]:
    """`loop`, which takes one or two arrays of an 8-bit type. Large blocks look their results up."""

    def looked_up(*inputs: Array) -> Array:
        if inputs[0].size < _WORTH_PAIRS and inputs[-1].size < _WORTH_PAIRS:
            return loop(*inputs)
        table = _every_result(loop, inputs[0].dtype, len(inputs))
        return by_bytes(table, *inputs) if len(inputs) == 1 else by_two(table, *inputs)

    return looked_up


def over_staircase(loop: Callable[[Array], Array], count: int) -> Callable[[Array, Array], Array] | None:
    """A monotonic `loop` of int32 values, by a table of the range in which its result changes.

    None if `count` values are too few to pay for that table.
    """
    results = loop(_MARKS)
    rises = np.flatnonzero(results[1:] != results[:-1])
    low, high = _MARKS[[rises[0], rises[-1] + 1]] if rises.size else _MARKS[[0, 0]]
    if int(high) - int(low) >= min(count // _USES, _MAX_ENTRIES):
        return None
    table = loop(np.arange(int(low), int(high) + 1, dtype=np.int32))

    def looked_up(v: Array, out: Array) -> Array:
        index = v.clip(low, high)
        index -= low
        return table.take(index, None, out, "wrap")

    return looked_up
