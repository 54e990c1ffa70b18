"""The parameters of a pooling kernel."""

from typing import NamedTuple

from ..checks import Dtype
from ..formats import Quant
from ..geometry import Window


class Pooling(NamedTuple):
    kind: str
    layout: str
    window: Window
    exclude_padding: bool
    dtype: Dtype
    quants: tuple[Quant, Quant] | None  # of the input and the output; None for floats

    @property
    def size(self) -> tuple[int, int]:
        return self.window[0].size, self.window[1].size

    @property
    def requantizes(self) -> bool:
        return self.quants is not None and self.quants[0] != self.quants[1]
