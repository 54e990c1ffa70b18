"""FULLY_CONNECTED. Alone among LiteRT's layers it has no integer multiplier: it scales its sums in float64."""

from collections.abc import Iterator

import numpy as np

from ... import scalar
from ...checks import FLOAT64, Array, Value
from ...formats import zero_point
from ...hooks import implementation, instruction
from ...kernel import Kernel
from ...parameters.layers import QuantizedLayer
from ..target import Entry
from .broken_scales import float_conversion, is_broken
from .layers import effective_scale, layer_entries


@instruction(lambda s: s)
def round_double(s: Array) -> Array:
    """Round float64 to int32, with ties away from zero, and saturate."""
    just_under_half = np.nextafter(0.5, 0)  # a whole half would carry the float64 below it up to 1
    return implementation(scalar.truncate)(s + np.copysign(just_under_half, s))


def scale_of(p: QuantizedLayer) -> Value:
    """The float64 factor from the sums to output steps: by the scales, or by the multiplier and shift if given."""
    if p.rescale is None:
        scale = effective_scale(p.x.scale, p.weights.scale, p.out.scale)
    else:
        multiplier, shift = p.rescale
        scale = np.asarray(np.ldexp(np.asarray(multiplier, FLOAT64), -31 - shift))
    return scale if scale.ndim else float(scale)


def in_float64(p: QuantizedLayer) -> Kernel:
    """The stage that multiplies each sum by a float64, and rounds with ties away from zero."""
    to_stored, can_wrap = float_conversion(p.x, p.out), is_broken(p.x) or is_broken(p.out)

    def element(acc: Array, scale: Value) -> Array:
        steps = scalar.multiply(scalar.to_float(acc, FLOAT64), scale)
        s = to_stored(steps, zero_point(p.out), p.out.data_type.dtype, round_double)
        return scalar.clamp(s, *p.bounds) if p.bounds else s

    citation = "reference/integer_ops/fully_connected.h: FullyConnected"
    constants = {"scale": scale_of(p)}
    return Kernel("float64 stage", citation, element, lanes=1, constants=constants, monotonic=not can_wrap)


def entries() -> Iterator[Entry]:
    """The types that LiteRT has FULLY_CONNECTED for, each with what builds its kernel."""
    return layer_entries(in_float64, "reference/fully_connected.h: FullyConnected")
