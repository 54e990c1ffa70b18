"""Edge cases of conversion between types."""

import numpy as np

from ...formats import FIXED_POINT_TYPES, PLAIN_TYPES, Quant
from ...operators.depth_convert import POLICIES
from ..draw import Draw
from . import Arguments, Cases
from .common import type_pair


def arguments(draw: Draw) -> Arguments:
    """Draw the arguments of one conversion, with inputs at ties or at the limits of the output's type."""
    if draw.pins.get("shift") and "source_type" not in draw.pins:
        integers = [data_type for data_type in PLAIN_TYPES.values() if not data_type.is_float]
        source = draw.choice([data_type for data_type in integers if data_type is not draw.pins.get("data_type")])
        draw = Draw(draw.integer, {**draw.pins, "source_type": source})
    (source, out), shape = type_pair(draw, "depth_convert"), draw.rows()
    options: Arguments = {"data_type": out, "policy": draw.pick("policy", POLICIES)}
    position = 0
    if fixed := [data_type for data_type in (source, out) if data_type in FIXED_POINT_TYPES]:
        position = draw.pick("fixed_point_position", range(8 * fixed[0].dtype.itemsize))
        options["fixed_point_position"] = position
    whole_numbers = not (source.is_float or out.is_float or fixed)
    shift = options["shift"] = draw.pick("shift", (0,) * 7 + tuple(range(1, 8)) if whole_numbers else (0,))
    if source.is_float:
        low, high = (-70000, 70000) if out.is_float else (out.min, out.max)
        return {"x": draw.near_ties(source, shape, 2.0**-position, low, high), **options}
    if fixed:
        quant = draw.quant(source) if out is source else Quant(source, 2.0**-position)
        return {"x": draw.tensor(quant, shape), **options}
    low, high = (-(2**12), 2**12) if out.is_float else (out.min << shift, out.max << shift)
    edges = np.clip([low - 1, low, high, high + (1 << shift), 2**24 + 1, 65519, 65520], source.min, source.max)
    near = (lambda noise, size: noise.choice(edges, size)), (lambda noise, size: noise.randint(0, 128, size, np.int64))
    return {"x": draw.integers(shape, source.min, source.max, 0, *near).astype(source.dtype), **options}


CASES = Cases(arguments, ())
