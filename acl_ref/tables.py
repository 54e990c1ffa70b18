"""Running a loop once on every value that a narrow input can take, and looking the results up."""

from functools import lru_cache

import numpy as np

from .checks import Array, Dtype

WORTH_A_TABLE = 1 << 15  # elements


def every_value(dtype: Dtype) -> Array:
    """All values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def by_bits(table: Array, values: Array, out: Array | None = None) -> Array:
    """table[the bits of each value]."""
    bits: Array = values.view(np.uint8 if values.itemsize == 1 else np.uint16)
    return table.take(bits, None, out, "wrap")


@lru_cache(maxsize=8)
def _pair_table(entries: bytes) -> Array:
    """For a table of 256 entries, one of 65,536 that serves two neighbouring bytes with one look-up."""
    table = np.frombuffer(entries, f"u{len(entries) // 256}")
    return by_bits(table, every_value(np.dtype(np.uint16)).view(np.uint8)).view(f"u{2 * table.itemsize}")


def by_bytes(table: Array, values: Array) -> Array:
    """`by_bits` on a table of 256 entries, at twice the speed for large blocks."""
    if values.size < 4 * WORTH_A_TABLE or values.size % 2 or not values.flags.c_contiguous:
        return by_bits(table, values)
    pairs = values.reshape(-1).view(np.uint16)
    return by_bits(_pair_table(table.tobytes()), pairs).view(table.dtype).reshape(values.shape)
