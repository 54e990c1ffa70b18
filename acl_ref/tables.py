"""Running a loop once on every value that a narrow input can take, and looking the results up."""

from collections.abc import Callable

import numpy as np

from .checks import Array

WORTH_A_TABLE = 1 << 15  # elements


def every_value(dtype: np.dtype[np.generic]) -> Array:
    """All values of an 8- or 16-bit type, in the order of their bits."""
    return np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


def by_bits(table: Array, values: Array, out: Array | None = None) -> Array:
    """table[the bits of each value]."""
    return table.take(values.view(f"u{values.itemsize}"), None, out, "wrap")


def pair_table(table: Array) -> Array:
    """For a table of 256 entries, one of 65,536 that serves two neighbouring bytes with one look-up."""
    return by_bits(table, every_value(np.dtype(np.uint16)).view(np.uint8)).view(f"u{2 * table.itemsize}")


def looker_up(table: Array) -> Callable[[Array], Array]:
    """`by_bits` on a table of 256 entries, at twice the speed for large blocks."""
    pairs: list[Array] = []

    def look_up(values: Array) -> Array:
        if values.size < 4 * WORTH_A_TABLE or values.size % 2 or not values.flags.c_contiguous:
            return by_bits(table, values)
        pairs[:] = pairs or [pair_table(table)]
        return by_bits(pairs[0], values.reshape(-1).view(np.uint16)).view(table.dtype).reshape(values.shape)

    return look_up
