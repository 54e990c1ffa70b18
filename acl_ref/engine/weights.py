"""A layer's weights, laid out for BLAS."""

import math
import weakref
from collections.abc import Callable, Hashable
from typing import NamedTuple

from ..checks import Array
from ..formats import PreparedTensor, Quant
from ..hooks import current_hook
from . import blocks
from .job import FloatSums, Load
from .products import MAX_EXACT_DEPTH, Factor, float_dot, largest_sum

_MAX_KEPT = 1 << 22  # weights that one call keeps as float32
_MAX_COPIED = 1 << 23  # bytes of stored weights that one block may rearrange
_layouts: dict[int, dict[Hashable, Factor]] = {}  # of each prepared tensor, by its id, for as long as it lives


class Weights(NamedTuple):
    """`stored` is indexed as the layer's engine wants it, whatever its order in memory."""

    stored: Array
    quant: Quant | None
    prepared: PreparedTensor | None  # the tensor that `stored` is a view of, if that cannot change

    def laid_out(self, key: Hashable, arrange: Callable[[Array], Array], reused: bool = True) -> Factor | None:
        """All the weights, arranged and converted. None if they are too many to keep, or not `reused`.

        For prepared weights this is done once for each `key`.
        """

        def convert() -> Factor:
            return Factor.of(arrange(self.stored), self.quant).kept()

        if self.prepared is None or current_hook() is not None:
            return convert() if reused and self.stored.size <= _MAX_KEPT else None
        if id(self.prepared) not in _layouts:
            weakref.finalize(self.prepared, _layouts.pop, id(self.prepared), None)
        known = _layouts.setdefault(id(self.prepared), {})
        return known.get(key) or known.setdefault(key, convert().weighed())

    def columns(self, key: Hashable, reused: bool = True) -> "Columns":
        """For weights of shape (outputs, ...)."""
        kept = self.laid_out(key, _as_columns, reused)
        return Columns(kept or Factor.of(self.stored, self.quant), kept is not None)

    def block_channels(self, most: int) -> int:
        """How many output channels a block may have, so that rearranging their weights takes little memory."""
        if not self.stored.flags.c_contiguous:
            most = min(most, _MAX_COPIED // max(self.stored[:1].nbytes, 1))
        return blocks.even_part(len(self.stored), max(most, 1))


class Columns(NamedTuple):
    """Weights as a (depth, outputs) matrix."""

    every: Factor  # as that matrix if it is kept, and else as stored
    is_kept: bool

    def of(self, outputs: slice) -> Factor:
        if not self.is_kept:
            return self.every.holding(_as_columns(self.every.stored[outputs]))
        is_whole = outputs.stop - outputs.start == self.every.stored.shape[1]
        return self.every if is_whole else self.every.part((slice(None), outputs))

    def float_sums(self, x: Factor, depth: int, load: Load) -> FloatSums | None:
        """`load` takes the function that multiplies, after its input."""
        if depth > MAX_EXACT_DEPTH or not x.magnitude:
            return None
        return FloatSums(lambda block, x: load(block, x, float_dot), largest_sum(x, self.every, depth))


def _as_columns(weights: Array) -> Array:
    return weights.reshape(len(weights), math.prod(weights.shape[1:])).T
