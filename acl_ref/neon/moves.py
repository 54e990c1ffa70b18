"""Intrinsics that fill, split, join and rename registers. They compute nothing, so traces leave them out."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from .. import checks
from ..checks import Array
from ..errors import bad_value
from .definition import intrinsic
from .operands import FLOATS, INTEGERS, Lanes, ResultType, as_lanes, named_type

_REGISTER_BYTES = 16
_MOST_LANES = 2**20


def vdup(value: float, dtype: DTypeLike, lanes: int | None = None) -> Array:
    """A vector with one number in every lane.

    Args:
        value: The number, which must fit `dtype`.
        dtype: The lane type, such as `np.int16`.
        lanes: How many lanes. By default they fill one register of 128 bits.

    Returns:
        The new vector.

    Raises:
        BadTypeError: `dtype` is not a lane type, or `value` is not of its kind.
        BadValueError: `value` is not one number that fits, or `lanes` is out of range.
    """
    lane_type = named_type(dtype, INTEGERS + FLOATS)
    number = as_lanes("value", value.item() if isinstance(value, np.generic) else value, lane_type)
    if number.ndim:
        raise bad_value("value", value, "one number")
    count = _REGISTER_BYTES // lane_type.itemsize if lanes is None else checks.integer("lanes", lanes, 1, _MOST_LANES)
    return np.full(count, number)


def _halves(v: Array) -> list[Array]:
    """The first and the second half of the lanes. Raises if their number is odd."""
    if v.ndim == 0 or v.shape[-1] % 2:
        raise bad_value("v.shape", v.shape, "that of a vector with an even number of lanes")
    return np.split(v, 2, axis=-1)


@intrinsic(INTEGERS + FLOATS)
def vget_low(v: Lanes) -> Array:
    """The first half of the lanes."""
    return _halves(v)[0].copy()


@intrinsic(INTEGERS + FLOATS)
def vget_high(v: Lanes) -> Array:
    """The second half of the lanes."""
    return _halves(v)[1].copy()


@intrinsic(INTEGERS + FLOATS)
def vcombine(a: Lanes, b: Lanes) -> Array:
    """The lanes of `a`, followed by the equally many lanes of `b`."""
    if a.shape != b.shape:
        raise bad_value("b.shape", b.shape, f"{a.shape}, like a.shape")
    return np.concatenate(np.atleast_1d(a, b), axis=-1)


@intrinsic(INTEGERS + FLOATS)
def vreinterpret(v: Lanes, dtype: ResultType) -> Array:
    """The same bits, read as lanes of `dtype`. Where the widths differ, lower lanes are the less significant bytes."""
    dtype = named_type(dtype, INTEGERS + FLOATS)
    if dtype.itemsize != v.itemsize and (v.ndim == 0 or v.shape[-1] * v.itemsize % dtype.itemsize):
        raise bad_value("v.shape", v.shape, f"that of a vector whose bytes fill a whole number of {dtype} lanes")
    return np.array(v, order="C").view(dtype)
