"""A real scale as an integer multiplier and a shift."""

from typing import TypeAlias

import numpy as np

from .checks import INT32, Array
from .errors import bad_value
from .hooks import hookable

PerChannel: TypeAlias = int | Array  # one number for all channels, or an int32 vector with one for each

MAX_SHIFT = 31


def split(real: Array) -> tuple[Array, Array]:
    """Express each real as multiplier / 2**31 / 2**shift, with the multiplier from 2**30 to 2**31 - 1."""
    fraction, exponent = np.frexp(real.astype(np.float64))
    multiplier = np.floor(fraction * 2**31 + 0.5)  # exact for float32, which has only 24 bits
    carry = multiplier == 2**31
    multiplier, shift = multiplier / (1 + carry), -exponent - carry
    return flush_to_zero(multiplier.astype(INT32), shift.astype(INT32))


@hookable
def flush_to_zero(multiplier: Array, shift: Array) -> tuple[Array, Array]:
    """Make the multiplier and shift 0 for a real below 2**-32.

    Every int32 rescales to 0 there, and no instruction shifts that far.
    """
    usable = shift <= MAX_SHIFT
    return multiplier * usable, shift * usable


def split_one(real: float) -> tuple[int, int]:
    """`split` for a single number, giving Python integers."""
    multiplier, shift = split(np.array([real], np.float64))
    return int(multiplier[0]), int(shift[0])


@hookable
def layer_scale(input_scale: np.float32, weight_scale: Array | np.float32, output_scale: np.float32) -> Array:
    """What one unit of a layer's accumulator is worth in output steps. ACL computes this in float32."""
    return np.asarray(input_scale * weight_scale / output_scale)


def layer_multiplier(real: Array) -> tuple[PerChannel, PerChannel]:
    """A layer's scale as a multiplier and a shift: two ints, or two vectors for per-channel weights."""
    if real.max(initial=0) >= 2**31:
        raise bad_value("input scale * weight scale / output scale", float(real.max()), "below 2**31")
    multiplier, shift = split(np.atleast_1d(real))
    return (multiplier, shift) if real.ndim else (int(multiplier[0]), int(shift[0]))


def left_and_right(shift: PerChannel) -> tuple[PerChannel | None, PerChannel | None]:
    """Split a signed shift into (left shift, right shift). A direction that no channel shifts in is None."""
    if isinstance(shift, int):
        return (-shift if shift < 0 else None), (shift if shift > 0 else None)
    return (np.maximum(-shift, 0), np.maximum(shift, 0)) if shift.flat[shift.argmin()] < 0 else (None, shift)
