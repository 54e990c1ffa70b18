"""The parameters of a pooling kernel."""

from dataclasses import dataclass

from ..checks import Dtype
from ..geometry import Window
from .with_quants import WithQuants


@dataclass(frozen=True, eq=False)
class Pooling(WithQuants):
    """What a target builds a pooling kernel from."""

    kind: str
    layout: str
    window: Window
    exclude_padding: bool
    dtype: Dtype

    @property
    def size(self) -> tuple[int, int]:
        """The window's (height, width)."""
        return self.window[0].size, self.window[1].size
