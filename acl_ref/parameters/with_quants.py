"""What the parameters of the operators share that have one input, and may give their output another quantization."""

from dataclasses import dataclass

from ..caching import exact_key
from ..formats import Quant


@dataclass(frozen=True, eq=False)
class WithQuants:
    """Parameters that hold an input's and an output's quantization. Equal ones share a cached kernel."""

    quants: tuple[Quant, Quant] | None  # of the input and the output; None for floats

    @property
    def source(self) -> Quant:
        """The input's quantization, for a quantized kernel."""
        assert self.quants
        return self.quants[0]

    @property
    def out(self) -> Quant:
        """The output's quantization, for a quantized kernel."""
        assert self.quants
        return self.quants[1]

    @property
    def requantizes(self) -> bool:
        """Whether the output has another quantization than the input."""
        return self.quants is not None and self.source != self.out

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> object:
        """The fields in a way that tells -0.0 from 0.0, as `==` does not."""
        return exact_key(tuple(vars(self).values()))
