"""Pieces of exact values: what an output element would be without any rounding, wrapping or saturation.

Values are in the output's stored units, so `result - exact` is the error in steps. They are Fractions, except where the
answer is irrational or not finite.
"""

import math
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from ...checks import Scalar, Value
from ...formats import Quant
from ...geometry import Shape
from ...plan import AnyPlan, Operand

Number: TypeAlias = Fraction | float


def number(value: Value) -> Number:
    """A stored value as an exact number. A float64 is first rounded to float32, as the kernels read it."""
    if isinstance(value, int | np.integer):
        return Fraction(int(value))
    rounded = float(np.asarray(value, np.float32))
    return Fraction(rounded) if math.isfinite(rounded) else rounded


def element(operand: Value, index: Shape) -> Scalar:
    """What an operand that broadcasts against the output holds at an output index."""
    array = np.atleast_1d(operand)
    own = ((0,) * array.ndim + index)[-array.ndim :]
    value: Scalar = array[tuple(0 if length == 1 else i for length, i in zip(array.shape, own, strict=True))]
    return value


def offset_at(quant: Quant | None, shape: Shape, index: Shape) -> int:
    """The zero point of one element of a tensor of `shape`. It is 0 for floats."""
    return 0 if quant is None else int(element(quant.offset_for(shape), index))


def scale_at(quant: Quant | None, shape: Shape, index: Shape) -> Number:
    """The scale of one element of a tensor of `shape`. It is 1 for floats."""
    return Fraction(1) if quant is None else number(element(quant.scale_for(shape), index))


def real_at(operand: Operand, index: Shape) -> Number:
    """The real number that an input stands for, at an output index."""
    quant, shape = operand.quant, operand.data.shape
    return (number(element(operand.data, index)) - offset_at(quant, shape, index)) * scale_at(quant, shape, index)


def in_steps(plan: AnyPlan, real: Number, index: Shape) -> Number:
    """A real result in the output's stored units."""
    shape, _, quant, *_ = plan.output
    return real if quant is None else real / scale_at(quant, shape, index) + offset_at(quant, shape, index)
