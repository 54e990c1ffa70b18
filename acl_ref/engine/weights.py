"""A layer's weights, converted to float32 and laid out for BLAS."""

import math
import weakref
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..formats import PreparedTensor, Quant
from . import blocks
from .products import Factor
from .workers import shortcuts_allowed

_MAX_KEPT = 1 << 22  # weights that one call keeps as float32
_MAX_COPIED = 1 << 23  # bytes of stored weights that one block may rearrange
_layouts: dict[int, dict[Hashable, Factor]] = {}  # of each prepared tensor, by its id, for as long as it lives


class Weights(NamedTuple):
    """A layer's weights. `stored` is indexed as that layer's code expects, whatever its order in memory."""

    stored: Array
    quant: Quant | None
    prepared: PreparedTensor | None  # the tensor that `stored` is a view of, if that cannot change

    def laid_out(self, key: Hashable, arrange: Callable[[Array], Array], reused: bool = True) -> Factor | None:
        """All the weights, rearranged by `arrange` and converted to float32.

        For prepared weights this is done once for each `key`. For others the result is None if they are too many to
        hold as floats, or if the call reads each only once and so they are not `reused`.
        """

        def convert() -> Factor:
            return Factor.of(arrange(self.stored), self.quant).kept()

        if self.prepared is None or not shortcuts_allowed():
            return convert() if reused and self.stored.size <= _MAX_KEPT else None
        if id(self.prepared) not in _layouts:
            weakref.finalize(self.prepared, _layouts.pop, id(self.prepared), None)
        known = _layouts.setdefault(id(self.prepared), {})
        return known.get(key) or known.setdefault(key, convert().with_l1_bound())

    def columns(self, key: Hashable, reused: bool = True) -> "Columns":
        """Weights of shape (outputs, ...) as a matrix with a column for each output. See `laid_out`."""
        # BLAS is quickest on a contiguous matrix. Floats stay as they lie, since their sums depend on the order.
        is_worth_copying = self.prepared is not None and self.quant is not None
        kept = self.laid_out(key, _as_contiguous_columns if is_worth_copying else _as_columns, reused)
        return Columns(kept or Factor.of(self.stored, self.quant), kept is not None)

    def block_channels(self, most: int) -> int:
        """How many output channels a block may have, so that rearranging their weights takes little memory."""
        if not self.stored.flags.c_contiguous:
            most = min(most, _MAX_COPIED // max(self.stored[:1].nbytes, 1))
        return blocks.even_part(len(self.stored), max(most, 1))


class Columns(NamedTuple):
    """Weights as a (depth, outputs) matrix."""

    every: Factor  # that matrix if it is kept, and otherwise the weights as they are stored
    is_kept: bool

    def of(self, outputs: slice) -> Factor:
        """The columns of some output channels."""
        if not self.is_kept:
            return self.every.holding(_as_columns(self.every.stored[outputs]))
        is_whole = outputs.stop - outputs.start == self.every.stored.shape[1]
        return self.every if is_whole else self.every.part((slice(None), outputs))


def _as_columns(weights: Array) -> Array:
    """The weights as a matrix with one column for each output channel."""
    return weights.reshape(len(weights), math.prod(weights.shape[1:])).T


def _as_contiguous_columns(weights: Array) -> Array:
    """That matrix of columns, copied so that its rows are contiguous."""
    return np.ascontiguousarray(_as_columns(weights))
