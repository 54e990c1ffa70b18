"""A function of int16 as 512 straight segments, after LUTPopulate and LUTLookup in TFLite's common.h."""

from collections.abc import Callable

import numpy as np

from ...checks import Array
from ...hooks import hookable, instruction

_SEGMENTS = 512
_LOWEST, _HIGHEST = -(2**15), 2**15 - 1


def _round(x: Array) -> Array:
    """To whole floats, with ties away from zero."""
    result: Array = np.trunc(x.astype(np.float64) + np.copysign(0.5, x)).astype(x.dtype)
    return result


def populate(
    function: Callable[[Array], Array],
    input_scale: float,
    input_zero_point: int,
    output_scale: float,
    float_type: type[np.floating],
) -> Array:
    """The table of a function: its values at the 513 ends of the segments, as int16.

    It is computed in `float_type`, which `function` takes and gives. Where the function overflows that type, the
    runtime's x86-64 build stores 0.
    """
    first, last = (float_type(input_scale) * float_type(end - input_zero_point) for end in (_LOWEST, _HIGHEST))
    lowest, highest = (float_type(output_scale) * float_type(end) for end in (_LOWEST, _HIGHEST))
    width, steps_per_unit = (last - first) / _SEGMENTS, 2**16 / (highest - lowest)

    ends = first + np.arange(_SEGMENTS + 1, dtype=float_type) * width
    at_ends = function(ends) * steps_per_unit
    at_middles = _round(function(ends[:-1] + width / 2) * steps_per_unit)
    # Each end moves by half of its segment's error at the middle, which spreads that error.
    starts = _round(at_ends[:-1])
    errors = _round((at_ends[1:] + starts) / 2) - at_middles
    at_last = _round(function(np.array([last])) * steps_per_unit)
    table: Array = np.concatenate([starts - _round(errors / 2), at_last])
    return np.nan_to_num(table, nan=0).clip(_LOWEST, _HIGHEST).astype(np.int16)


@instruction(lambda start, end, place: start + (end - start) * place / 128)
def along_segment(start: Array, end: Array, place: Array) -> Array:
    """The point `place` / 128 of the way from start to end, with ties up. A rise that leaves int16 wraps."""
    return np.asarray(start + (((end - start) * place + 64) >> 7), np.int16)


@hookable
def interpolate(x: Array, table: Array) -> Array:
    """The function at int16 x: its upper 9 bits choose a segment, and its lower 7 a place on that."""
    segment, place = _SEGMENTS // 2 + (x >> 7), (x & 127).astype(np.int32)
    return along_segment(table[segment], table[segment + 1], place)
