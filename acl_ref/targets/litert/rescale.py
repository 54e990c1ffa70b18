"""How TFLite multiplies an integer by a real number. As everywhere in acl_ref, a positive shift goes right."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import FLOAT64, INT32, INT64, Array
from ...hooks import hookable, standing_for
from ...multiplier import MAX_SHIFT, PerChannel, split
from ..neon.output_stage import rescale, scalar_rescale

Rescale = Callable[[Array, PerChannel, PerChannel], Array]  # (values, multiplier, shift) -> rescaled values

# common.cc: MultiplyByQuantizedMultiplier for int32 is gemmlowp's, as ACL 24.11's is. It shifts left, wrapping; takes
# the high half of the doubled product, ties up; and shifts right, ties away from zero.
multiply_by_quantized_multiplier = scalar_rescale

LEAST_INT64_SHIFT = -14  # which leaves one bit to round on


class Scaling(NamedTuple):
    """The two choices in which one build of TFLite differs from another."""

    precision: type[np.floating] = np.float64  # the type in which it multiplies and divides the tensors' scales
    rescale: Rescale = multiply_by_quantized_multiplier  # how it applies a multiplier and a shift to an int32


LATEST = Scaling()
FLOAT32_SCALES = Scaling(precision=np.float32)


class Multiplier(NamedTuple):
    """A real factor as integers: multiplier / 2**31 / 2**shift."""

    multiplier: int
    shift: int

    def as_parameters(self, prefix: str = "") -> dict[str, int]:
        """The two integers by name, for `Kernel.parameters`."""
        return {f"{prefix}multiplier": self.multiplier, f"{prefix}shift": self.shift}


def quantize_multipliers(reals: Array) -> tuple[Array, Array]:
    """quantization_util.cc: QuantizeMultiplier. It rounds a float64 to 31 bits, where ACL splits a float32.

    Only a broken calibration gives a factor of 2**31 or more. The runtimes take it all the same. On x86-64 an infinite
    factor then becomes 0, and a left shift counts modulo 32.
    """
    multipliers, shifts = split(np.where(np.isfinite(reals), reals, 0))
    return multipliers, np.where(shifts < 0, -(-shifts % 32), shifts)


def quantize_multiplier(real: float | np.floating) -> Multiplier:
    """`quantize_multipliers` for one factor."""
    multipliers, shifts = quantize_multipliers(np.array([real], FLOAT64))
    return Multiplier(int(multipliers[0]), int(shifts[0]))


@standing_for(rescale)
def multiply_and_round_once(x: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """MultiplyByQuantizedMultiplier in a build with single rounding: one 64-bit product, rounded with ties up."""
    product = scalar.multiply(scalar.widen(x, INT64), multiplier)
    return scalar.wrap(scalar.rounding_shift_up(product, np.maximum(31 + shift, 1)), INT32)


@hookable
def rescale_with_any_shift(x: Array, multiplier: int, shift: PerChannel, scaling: Scaling) -> Array:
    """Rescale values that have been normalized to fill int32, by a shift that may lie outside 0 to 31.

    Past 31 every result is 0. Below 0 every result saturates the output, and it does so unshifted too.
    """
    rescaled = scaling.rescale(x, multiplier, np.clip(np.asarray(shift, INT32), 0, MAX_SHIFT))
    return np.where(np.greater(shift, MAX_SHIFT), np.int32(0), rescaled)


@hookable
def shorten_multiplier(multiplier: PerChannel) -> Array:
    """A 31-bit multiplier rounded to 15 bits, so that its product with a 48-bit sum fits int64."""
    return np.asarray(np.minimum((np.asarray(multiplier, INT64) + 2**15) >> 16, 2**15 - 1))


@standing_for(rescale)
def multiply_int64_by_quantized_multiplier(x: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """common.cc: MultiplyByQuantizedMultiplier for int64. It rounds once, with a shorter multiplier, to int32."""
    product = scalar.multiply(x, shorten_multiplier(multiplier))
    return scalar.wrap(scalar.rounding_shift_up(product, 15 + shift), INT32)
