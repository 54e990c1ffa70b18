"""Instructions on bits: logic, comparisons, and the choice between two lanes that replaces a branch.

A comparison gives a *mask*: an unsigned lane with every bit set where the comparison holds, and 0 elsewhere.
"""

from __future__ import annotations

import numpy as np

from ..checks import Array
from .definition import intrinsic
from .operands import FLOATS, INTEGERS, Lanes, Mask, resized


@intrinsic(INTEGERS, lambda a, b: int(a) & int(b))
def vand(a: Lanes, b: Lanes) -> Array:
    """The bits that are set in both a and b."""
    return np.asarray(a & b)


@intrinsic(INTEGERS, lambda a, b: int(a) | int(b))
def vorr(a: Lanes, b: Lanes) -> Array:
    """The bits that are set in a, in b, or in both."""
    return np.asarray(a | b)


@intrinsic(INTEGERS, lambda a, b: int(a) ^ int(b))
def veor(a: Lanes, b: Lanes) -> Array:
    """The bits that are set in exactly one of a and b."""
    return np.asarray(a ^ b)


def _mask(holds: Array, compared: Array) -> Array:
    """Every bit set where a comparison holds, in unsigned lanes as wide as those that were compared."""
    return np.where(holds, -1, 0).astype(resized(compared.dtype, 1, "u"))


@intrinsic(INTEGERS + FLOATS, lambda a, b, *, width: (a == b) * (2**width - 1))
def vceq(a: Lanes, b: Lanes) -> Array:
    """A mask of the lanes where a == b: unsigned lanes with every bit set there, and 0 elsewhere."""
    return _mask(a == b, a)


@intrinsic(INTEGERS + FLOATS, lambda a, b, *, width: (a > b) * (2**width - 1))
def vcgt(a: Lanes, b: Lanes) -> Array:
    """A mask of the lanes where a > b: unsigned lanes with every bit set there, and 0 elsewhere."""
    return _mask(a > b, a)


@intrinsic(INTEGERS + FLOATS, lambda a, b, *, width: (a >= b) * (2**width - 1))
def vcge(a: Lanes, b: Lanes) -> Array:
    """A mask of the lanes where a >= b: unsigned lanes with every bit set there, and 0 elsewhere."""
    return _mask(a >= b, a)


@intrinsic(INTEGERS + FLOATS, lambda a, b, *, width: (a < b) * (2**width - 1))
def vclt(a: Lanes, b: Lanes) -> Array:
    """A mask of the lanes where a < b: unsigned lanes with every bit set there, and 0 elsewhere."""
    return _mask(a < b, a)


@intrinsic(INTEGERS + FLOATS, lambda a, b, *, width: (a <= b) * (2**width - 1))
def vcle(a: Lanes, b: Lanes) -> Array:
    """A mask of the lanes where a <= b: unsigned lanes with every bit set there, and 0 elsewhere."""
    return _mask(a <= b, a)


# Choosing bits is always exact, so there is no formula to compare the result with.
@intrinsic(INTEGERS + FLOATS, lambda mask, a, b: None)
def vbsl(mask: Mask, a: Lanes, b: Lanes) -> Array:
    """Take each bit from `a` where `mask` has it set, and from `b` where it does not."""
    chosen = (a.view(mask.dtype) & mask) | (b.view(mask.dtype) & ~mask)
    return np.asarray(chosen.view(a.dtype))
