"""How many values a dump must hold."""

import math
from typing import NamedTuple

from ..geometry import Shape

ANY_LENGTH = -1  # as the first length of a shape, it lets the file decide how many rows there are


class Needed(NamedTuple):
    """Exactly so many `values`, or any multiple of that number if the tensor's first axis may have any length."""

    values: int
    any_multiple: bool

    @staticmethod
    def for_shape(shape: Shape) -> "Needed":
        """How many values a tensor of this shape needs."""
        return Needed(abs(math.prod(shape)), ANY_LENGTH in shape)

    def allows(self, found: int) -> bool:
        """Whether a file with `found` values has the right number of them."""
        return found % self.values == 0 if self.any_multiple else found == self.values

    def __str__(self) -> str:
        return f"a multiple of {self.values:,}" if self.any_multiple else f"{self.values:,}"
