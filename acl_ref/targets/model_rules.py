"""Where the runtimes that run whole models read the same file differently."""

from enum import StrEnum
from typing import NamedTuple


class Feature(StrEnum):
    """Something in a layer that not every runtime understands."""

    STALE_SHAPE = "a stored output shape that is not the one that its inputs give"
    STALE_DEPTH_MULTIPLIER = "a depth_multiplier that is not the one that its shapes give"
    IRREGULAR_SLICE = "an ellipsis, a new axis, an axis left out or the offset option"


class ModelRules(NamedTuple):
    """The defaults are LiteRT's. They also serve the targets whose runtime does not read models."""

    misreads: frozenset[Feature] = frozenset()  # a layer with one of these is refused
    casts_nan_to_zero: bool = False  # rather than to the largest integer
    leading_nan_is_largest: bool = False  # in an arg max, which passes over any other NaN
