"""The building blocks of edge cases, drawn from any source of integers.

Test vectors draw from a seeded generator and strategies from Hypothesis, so both get the same constructions. Smaller
integers always mean simpler choices, which is what lets Hypothesis shrink.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..errors import bad_value
from ..formats import (
    ASYMMETRIC_PER_CHANNEL_TYPES,
    FIXED_POINT_TYPES,
    TYPES_WITH_ZERO_POINTS,
    DataType,
    QTensor,
    Quant,
    quant_with,
)
from ..geometry import Lengths, Shape
from ..targets import target_named
from ..targets.case_rules import CaseRules

T = TypeVar("T")
Integers: TypeAlias = Callable[[int, int], int]  # draws an integer from low to high, both included
# One kind of value for a tensor. It takes a random generator and a count, and gives that many values, or one for all.
Ingredient: TypeAlias = Callable[[np.random.RandomState, int], ArrayLike]

WIDTHS = (1, 3, 8, 15, 16, 17, 17, 25, 31, 32, 33, 33)  # around one and two vectors of 16 lanes, and around 8

MAX_CASE_ELEMENTS = 2**24


def checked_case_size(name: str, shape: Shape) -> int:
    """The number of elements in a tensor of a case. Pins can ask for any size, so too large a one is refused."""
    if (size := math.prod(shape)) > MAX_CASE_ELEMENTS:
        raise bad_value(name, shape, f"at most {MAX_CASE_ELEMENTS:,} elements in a generated case")
    return size


class Draw:
    """The source of every choice in one edge case. `pins` holds the choices that the user has made already."""

    def __init__(self, integer: Integers, pins: Mapping[str, Any]) -> None:
        self.integer, self.pins = integer, pins

    @property
    def target(self) -> str:
        """The name of the target that the case is for."""
        return str(self.pins["target"])

    @property
    def rules(self) -> CaseRules:
        """What that target allows or needs of its edge cases."""
        return target_named(self.target).case_rules

    def choice(self, options: Sequence[T]) -> T:
        """Draw one of the options. Earlier ones count as simpler."""
        return options[self.integer(0, len(options) - 1)]

    def one_in(self, n: int) -> bool:
        """True once in `n` times. False is the simpler choice."""
        return self.integer(1, n) == n

    def pinned(self, name: str, otherwise: Callable[[], T]) -> T:
        """The value of the pin `name`, or what `otherwise` draws if there is no such pin."""
        return self.pins[name] if name in self.pins else otherwise()

    def pick(self, name: str, options: Sequence[T]) -> T:
        """The value of the pin `name`, or else one of `options`."""
        return self.pinned(name, lambda: self.choice(options))

    def pair(self, name: str, low: int, high: int) -> Lengths:
        """The value of the pin `name`, or else a (height, width) with each from `low` to `high`."""
        return self.pinned(name, lambda: (self.integer(low, high), self.integer(low, high)))

    def rows(self) -> Shape:
        """Draw a shape, unless one is pinned: a few rows whose width is near a multiple of the lane count."""
        return self.pinned("shape", lambda: (*self.choice([(), (2,), (3,), (2, 2)]), self.choice(WIDTHS)))

    def scale(self, low: int = -8, high: int = 2) -> float:
        """A scale from 2**low up to 2**(high + 1).

        Powers of two make exact ties. Tenths and 255ths make near ties, at which dividing by the scale and multiplying
        by its reciprocal round differently.
        """
        power, style = 2.0 ** self.integer(low, high), self.integer(0, 4)
        if style < 3:
            return float(np.float32(power * (1 if style == 0 else self.choice((1.2, 1.6, 320 / 255, 384 / 255, 1.5)))))
        return power * (1 + self.integer(0, 2**23 - 1) / 2**23)

    def offset(self, data_type: DataType) -> int:
        """A zero point for the type: often 0, one of its limits or its middle."""
        if data_type not in TYPES_WITH_ZERO_POINTS:
            return 0
        special = (0, data_type.min, data_type.max, (data_type.min + data_type.max + 1) // 2)
        return self.choice(special) if self.integer(0, 4) < 2 else self.within(data_type)

    def within(self, data_type: DataType) -> int:
        """Any value that the type can store."""
        return self.integer(data_type.min, data_type.max)

    def quant(
        self, data_type: DataType, channels: int = 1, axis: int | None = None, scale: float | None = None
    ) -> Quant:
        """A quantization of the type, with `scale` if that is given. A per-channel type gets scales around it."""
        if data_type in FIXED_POINT_TYPES:
            return Quant(data_type, 2.0 ** -self.integer(0, 8 * data_type.dtype.itemsize - 1))
        scale = scale or self.scale()
        if data_type is DataType.QSYMM8_PER_CHANNEL or data_type in ASYMMETRIC_PER_CHANNEL_TYPES:
            factors = self.noise().choice([1, 0.5, 2, 0.75, 1.3, 0.61, 1.77], channels)
            if data_type is DataType.QSYMM8_PER_CHANNEL:
                return Quant(data_type, scale * factors, axis=axis)
            offsets = self.noise().choice([self.offset(data_type) for _ in range(4)], channels)
            return Quant(data_type, scale * factors, offsets, axis=axis)
        return Quant(data_type, scale, self.offset(data_type))

    def _pinned_quant(self, role: str, drawn: Quant) -> Quant:
        """A drawn quantization, unless it or its zero point is pinned. `role` is what those pins' names begin with."""
        offset = self.pins.get(f"{role}offset", drawn.offset)
        return self.pinned(f"{role}quant", lambda: quant_with(drawn, offset=offset))

    def source_quant(
        self, data_type: DataType, channels: int = 1, axis: int | None = None, scale: float | None = None
    ) -> Quant:
        """Like `quant`, for the first input, whose quantization or zero point may be pinned."""
        return self._pinned_quant("source_", self.quant(data_type, channels, axis, scale))

    def other_quant(self, data_type: DataType, channels: int = 1, scale: float | None = None) -> Quant:
        """Like `quant`, for the second input, whose quantization or zero point may be pinned."""
        return self._pinned_quant("other_", self.quant(data_type, channels, None, scale))

    def output_quant(
        self, data_type: DataType, channels: int = 1, axis: int | None = None, scale: float | None = None
    ) -> Quant:
        """Like `quant`, for the output, whose quantization or zero point may be pinned."""
        return self._pinned_quant("", self.quant(data_type, channels, axis, scale))

    def noise(self) -> np.random.RandomState:
        """A random generator for whole arrays. It is NumPy's legacy one, whose numbers never change for a seed."""
        return np.random.RandomState(self.integer(0, 2**16 - 1))

    def mix(self, shape: Shape, zero: int, *ingredients: Ingredient) -> Array:
        """An array that takes each element from one of the ingredients at random.

        The last element repeats the first, so that one value lies both in a lane and in the leftover.
        """
        size, noise = checked_case_size("an input's shape", shape), self.noise()
        made = np.array([np.broadcast_to(ingredient(noise, size), size) for ingredient in ingredients])
        values = made[noise.randint(len(made), size=size, dtype=np.int32), np.arange(size)]
        kept = self.integer(0, 23)  # the simplest choices set all but a few elements to `zero`
        if kept < 3:
            values[2**kept :] = zero
        values[-1:] = values[:1]
        return values.reshape(shape)

    def normal(self, shape: Shape, mean: float, spread: float) -> Array:
        """Draw an array of normally distributed floats, whose standard deviation is `spread`."""
        checked_case_size("an input's shape", shape)
        return self.noise().normal(mean, spread, shape)

    def integers(self, shape: Shape, low: int, high: int, zero: int = 0, *more: Ingredient) -> Array:
        """Uniform integers, with the limits and the neighbours of `zero` far more often than by chance."""
        special = np.clip([low, low, low + 1, high - 1, high, high, zero - 1, zero, zero + 1], low, high)

        def uniform(noise: np.random.RandomState, size: int) -> Array:
            return noise.randint(low, high + 1, size, np.int64)

        return self.mix(shape, zero, uniform, uniform, lambda noise, size: noise.choice(special, size), *more)

    def tensor(self, quant: Quant, shape: Shape) -> QTensor:
        """A tensor with values from the whole range of its type."""
        zero = int(quant.offset[0]) if quant.has_channel_offsets else quant.offset
        return QTensor(self.integers(shape, quant.data_type.min, quant.data_type.max, zero), quant)

    def floats(self, data_type: DataType, shape: Shape) -> Array:
        """An array of floats from -4 to 4."""
        return self.mix(shape, 0, lambda noise, size: noise.uniform(-4, 4, size)).astype(data_type.dtype)

    def near_ties(self, data_type: DataType, shape: Shape, step: ArrayLike, low: int, high: int) -> Array:
        """Floats at and beside (k + 1/2) * step for k from `low` to `high`, at that range's ends, and past them."""
        steps = np.broadcast_to(step, shape).ravel().astype(float)
        far = [2.0**31, -(2.0**31), 2.0**33, -(2.0**33), 1e30, np.inf, -np.inf] if self.one_in(3) else []
        ends = [low - 300, low - 1, low - 0.5, low, 0, high, high + 0.5, high + 1, high + 300, *far]

        def ties(noise: np.random.RandomState, size: int) -> Array:
            tie = ((noise.randint(low, high + 1, size, np.int64) + 0.5) * steps).astype(data_type.dtype)
            beside: Array = np.nextafter(tie, tie * noise.choice([1, 1, 1, 0, 2], size).astype(data_type.dtype))
            return beside

        with np.errstate(all="ignore"):
            values = self.mix(
                shape,
                0,
                ties,
                ties,
                lambda noise, size: noise.uniform(low, high, size) * steps,
                lambda noise, size: noise.choice(ends, size) * steps,
            ).astype(data_type.dtype)
        values[np.isnan(values)] = 0
        return values


def thresholds(
    noise: np.random.RandomState,
    size: int,
    real: Array | float,
    shift: Array | int,
    low: int,
    high: int,
    limit: int = 2**31,
) -> Array:
    """Accumulators at or just below a threshold: a value at which `real` * accumulator first rounds to the next result.

    The results are from `low` to `high`. A stage that rounds twice reaches each a little before the tie, by an amount
    that its `shift` decides, so some of the thresholds are those of such a stage.
    """
    tie = noise.randint(low, high + 1, size, np.int64) + 0.5
    early = np.where(np.asarray(shift) > 0, 0.5 ** (np.asarray(shift) + 1.0), 0) * noise.choice([0, 1, 1], size)
    nearest: Array = np.ceil((tie - np.sign(tie) * early) / np.where(real == 0, 1, real))
    nearest -= noise.choice([0, 0, 1], size)
    return nearest.clip(-limit, limit - 1).astype(np.int64)
