"""Where the runtimes that run whole models read the same file differently."""

from enum import StrEnum
from typing import NamedTuple


class Feature(StrEnum):
    """Something in a layer that not every runtime understands."""

    STALE_SHAPE = "a stored output shape that is not the one that its inputs give"
    STALE_DEPTH_MULTIPLIER = "a depth_multiplier that is not the one that its shapes give"
    IRREGULAR_SLICE = "an ellipsis, a new axis, an axis left out or the offset option"
    SHIFTING_KERNEL = "pot_scale_int16, and scales that are different powers of two"
    CLAMPED_INTEGERS = "a fused activation on plain integers"
    PADDED_BLOCKS = "padding of a tensor that has a zero point"
    QUANTIZED_DETECTION = "quantized input"
    SEVERAL_CLASSES = "several classes for each detection"


class ModelRules(NamedTuple):
    """How a runtime reads a model. The defaults are LiteRT's, and also serve runtimes that read no models."""

    misreads: frozenset[Feature] = frozenset()  # the runtime gets these wrong, so a layer that has one is refused
    unmodelled: frozenset[Feature] = frozenset({Feature.SHIFTING_KERNEL})  # refused too: acl_ref lacks the arithmetic
    casts_nan_to_zero: bool = False  # rather than to the largest integer
    leading_nan_is_largest: bool = False  # in an arg max, which passes over any other NaN
    ignores_run_time_shapes: bool = False  # it takes the stored output shape, whatever an input of the model asks for
