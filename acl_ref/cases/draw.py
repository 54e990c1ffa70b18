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
from ..formats import ASYMMETRIC_TYPES, FIXED_POINT_TYPES, DataType, QTensor, Quant
from ..geometry import Lengths, Shape
from ..targets import target_named
from ..targets.case_rules import CaseRules

T = TypeVar("T")
Integers: TypeAlias = Callable[[int, int], int]  # (low, high) -> one of those or between them
Ingredient: TypeAlias = Callable[[np.random.RandomState, int], ArrayLike]  # (noise, size) -> that many values, or one

WIDTHS = (1, 3, 8, 15, 16, 17, 17, 25, 31, 32, 33, 33)  # around one and two vectors of 16 lanes, and around 8

MAX_CASE_ELEMENTS = 2**24


def checked_case_size(name: str, shape: Shape) -> int:
    """Pins can ask for any size, so each tensor of a case is checked before it is allocated."""
    if (size := math.prod(shape)) > MAX_CASE_ELEMENTS:
        raise bad_value(name, shape, f"at most {MAX_CASE_ELEMENTS:,} elements in a generated case")
    return size


class Draw:
    """`pins` holds the choices that the user has made already."""

    def __init__(self, integer: Integers, pins: Mapping[str, Any]) -> None:
        self.integer, self.pins = integer, pins

    @property
    def target(self) -> str:
        return str(self.pins["target"])

    @property
    def rules(self) -> CaseRules:
        return target_named(self.target).case_rules

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def one_in(self, n: int) -> bool:
        return self.integer(1, n) == n

    def pinned(self, name: str, otherwise: Callable[[], T]) -> T:
        return self.pins[name] if name in self.pins else otherwise()

    def pick(self, name: str, options: Sequence[T]) -> T:
        return self.pinned(name, lambda: self.choice(options))

    def pair(self, name: str, low: int, high: int) -> Lengths:
        return self.pinned(name, lambda: (self.integer(low, high), self.integer(low, high)))

    def rows(self) -> Shape:
        return self.pinned("shape", lambda: (*self.choice([(), (2,), (3,), (2, 2)]), self.choice(WIDTHS)))

    def scale(self, low: int = -8, high: int = 2) -> float:
        """Powers of two make exact ties; tenths and 255ths make near ones, where multiplying and dividing part."""
        power, style = 2.0 ** self.integer(low, high), self.integer(0, 4)
        if style < 3:
            return float(np.float32(power * (1 if style == 0 else self.choice((1.2, 1.6, 320 / 255, 384 / 255, 1.5)))))
        return power * (1 + self.integer(0, 2**23 - 1) / 2**23)

    def offset(self, data_type: DataType) -> int:
        if data_type not in ASYMMETRIC_TYPES:
            return 0
        special = (0, data_type.min, data_type.max, (data_type.min + data_type.max + 1) // 2)
        return self.choice(special) if self.integer(0, 4) < 2 else self.within(data_type)

    def within(self, data_type: DataType) -> int:
        return self.integer(data_type.min, data_type.max)

    def quant(
        self, data_type: DataType, channels: int = 1, axis: int | None = None, scale: float | None = None
    ) -> Quant:
        if data_type in FIXED_POINT_TYPES:
            return Quant(data_type, 2.0 ** -self.integer(0, 8 * data_type.dtype.itemsize - 1))
        scale = scale or self.scale()
        if data_type is DataType.QSYMM8_PER_CHANNEL:
            factors = self.noise().choice([1, 0.5, 2, 0.75, 1.3, 0.61, 1.77], channels)
            return Quant(data_type, scale * factors, axis=axis)
        return Quant(data_type, scale, self.offset(data_type))

    def _pinned_quant(self, role: str, drawn: Quant) -> Quant:
        offset = self.pins.get(f"{role}offset", drawn.offset)
        return self.pinned(f"{role}quant", lambda: Quant(drawn.data_type, drawn.scale, offset, axis=drawn.axis))

    def source_quant(
        self, data_type: DataType, channels: int = 1, axis: int | None = None, scale: float | None = None
    ) -> Quant:
        """`quant` for the first input, under its pins."""
        return self._pinned_quant("source_", self.quant(data_type, channels, axis, scale))

    def other_quant(self, data_type: DataType, channels: int = 1, scale: float | None = None) -> Quant:
        """`quant` for the second input, under its pins."""
        return self._pinned_quant("other_", self.quant(data_type, channels, None, scale))

    def output_quant(
        self, data_type: DataType, channels: int = 1, axis: int | None = None, scale: float | None = None
    ) -> Quant:
        """`quant` for the output, under its pins."""
        return self._pinned_quant("", self.quant(data_type, channels, axis, scale))

    def noise(self) -> np.random.RandomState:
        """The legacy generator, whose stream NumPy never changes, so that a seed means the same vectors for good."""
        return np.random.RandomState(self.integer(0, 2**16 - 1))

    def mix(self, shape: Shape, zero: int, *ingredients: Ingredient) -> Array:
        """Each element from one of the ingredients. The first, in a lane, is planted again last, in the leftover."""
        size, noise = checked_case_size("an input's shape", shape), self.noise()
        made = np.array([np.broadcast_to(ingredient(noise, size), size) for ingredient in ingredients])
        values = made[noise.randint(len(made), size=size, dtype=np.int32), np.arange(size)]
        kept = self.integer(0, 23)  # shrinks to few elements that are not zero
        if kept < 3:
            values[2**kept :] = zero
        values[-1:] = values[:1]
        return values.reshape(shape)

    def normal(self, shape: Shape, mean: float, spread: float) -> Array:
        checked_case_size("an input's shape", shape)
        return self.noise().normal(mean, spread, shape)

    def integers(self, shape: Shape, low: int, high: int, zero: int = 0, *more: Ingredient) -> Array:
        """Uniform integers, with the limits and the neighbours of `zero` far more often than by chance."""
        special = np.clip([low, low, low + 1, high - 1, high, high, zero - 1, zero, zero + 1], low, high)

        def uniform(noise: np.random.RandomState, size: int) -> Array:
            return noise.randint(low, high + 1, size, np.int64)

        return self.mix(shape, zero, uniform, uniform, lambda noise, size: noise.choice(special, size), *more)

    def tensor(self, quant: Quant, shape: Shape) -> QTensor:
        return QTensor(self.integers(shape, quant.data_type.min, quant.data_type.max, quant.offset), quant)

    def floats(self, data_type: DataType, shape: Shape) -> Array:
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
    """Accumulators at and beside those where `real` * accumulator steps up, by one rounding or by two."""
    tie = noise.randint(low, high + 1, size, np.int64) + 0.5
    early = np.where(np.asarray(shift) > 0, 0.5 ** (np.asarray(shift) + 1.0), 0) * noise.choice([0, 1, 1], size)
    nearest: Array = np.ceil((tie - np.sign(tie) * early) / np.where(real == 0, 1, real))
    nearest -= noise.choice([0, 0, 1], size)
    return nearest.clip(-limit, limit - 1).astype(np.int64)
