"""How TFLite multiplies an integer by a real number. As everywhere in acl_ref, a positive shift goes right."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ... import scalar
from ...checks import INT32, INT64, Array
from ...hooks import hookable, standing_for
from ...multiplier import MAX_SHIFT, PerChannel, split, split_one
from ..neon.output_stage import rescale, scalar_rescale

Rescale = Callable[[Array, PerChannel, PerChannel], Array]  # (values, multiplier, shift) -> rescaled values


def _left_shift_modulo_32(shift: PerChannel) -> PerChannel:
    """A shift as x86-64 applies it. One to the right, which is positive, is never too long."""
    if isinstance(shift, int):
        return -(-shift % 32) if shift < 0 else shift
    return np.where(shift < 0, -(-shift % 32), shift)


def multiply_by_quantized_multiplier(x: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """common.cc: MultiplyByQuantizedMultiplier for int32, which is gemmlowp's, as ACL 24.11's is.

    It shifts left, wrapping; takes the high half of the doubled product, with ties up; and shifts right, with ties away
    from zero. Only a broken calibration gives a left shift of 32 or more. On x86-64, that counts modulo 32.
    """
    return scalar_rescale(x, multiplier, _left_shift_modulo_32(shift))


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

    The runtimes take a factor of any size. On x86-64, an infinite one becomes 0.
    """
    return split(np.where(np.isfinite(reals), reals, 0))


def quantize_multiplier(real: float | np.floating) -> Multiplier:
    """`quantize_multipliers` for one factor."""
    return Multiplier(*split_one(float(real) if np.isfinite(real) else 0))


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


def rescale_with_wrapping_shift(x: Array, multiplier: int, shift: PerChannel) -> Array:
    """Rescale in a kernel that can only shift right by 0 to 31, as its x86-64 build does with any other shift.

    The shift counts modulo 32. The mask of the bits that are shifted out is made in 64 bits, and where that mask
    covers the whole int32, every value from 0 up is rounded up.
    """
    product = scalar.doubling_high_multiply(x, multiplier)
    count = np.asarray(shift % 32, INT32)
    return np.where(shift % 64 < 32, scalar.rounding_shift(product, count), (product >> count) + (product >= 0))


@hookable
def shorten_multiplier(multiplier: PerChannel) -> Array:
    """A 31-bit multiplier rounded to 15 bits, so that its product with a 48-bit sum fits int64."""
    return np.asarray(np.minimum((np.asarray(multiplier, INT64) + 2**15) >> 16, 2**15 - 1))


@standing_for(rescale)
def multiply_int64_by_quantized_multiplier(x: Array, multiplier: PerChannel, shift: PerChannel) -> Array:
    """common.cc: MultiplyByQuantizedMultiplier for int64. It rounds once, with a shorter multiplier, to int32.

    Only a broken calibration gives a factor of 2**15 or more. The shift is then negative, and counts modulo 64.
    """
    product = scalar.multiply(x, shorten_multiplier(multiplier))
    return scalar.wrap(scalar.rounding_shift_up(product, (15 + shift) % 64), INT32)
