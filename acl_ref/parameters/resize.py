"""The parameters of a resizing kernel."""

from typing import NamedTuple

from ..checks import Dtype
from ..errors import bad_value
from ..formats import Quant
from ..sampling import Stretch


class Resize(NamedTuple):
    rows: Stretch
    columns: Stretch
    quants: tuple[Quant, Quant] | None  # the input's and the output's
    dtype: Dtype
    layout: str

    @property
    def source(self) -> Quant:
        assert self.quants
        return self.quants[0]

    @property
    def out(self) -> Quant:
        assert self.quants
        return self.quants[1]

    @property
    def requantizes(self) -> bool:
        return self.quants is not None and self.source != self.out

    def require_same_quant(self) -> None:
        """Refuse an output quantization other than the input's, for a kernel that cannot requantize."""
        if self.requantizes:
            raise bad_value("quant", self.out, "None or the input's, since this target's resize does not requantize")

    def require_one_alignment(self) -> None:
        """Refuse `align_corners` together with `half_pixel`, for a runtime that takes only one of them."""
        if self.rows.align_corners and self.rows.half_pixel:
            raise bad_value("half_pixel", True, "False with align_corners=True; pass half_pixel=False")
