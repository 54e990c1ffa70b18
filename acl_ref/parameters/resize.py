"""The parameters of a resizing kernel."""

from dataclasses import dataclass

from ..checks import Dtype
from ..errors import bad_value
from ..sampling import Stretch
from .with_quants import WithQuants


@dataclass(frozen=True, eq=False)
class Resize(WithQuants):
    """What a target builds a resizing kernel from."""

    rows: Stretch
    columns: Stretch
    dtype: Dtype
    layout: str

    def require_same_quant(self) -> None:
        """Refuse an output quantization other than the input's, for a kernel that cannot requantize."""
        if self.requantizes:
            raise bad_value("quant", self.out, "None or the input's, since this target's resize does not requantize")

    def require_one_alignment(self) -> None:
        """Refuse `align_corners` together with `half_pixel`, for a runtime that takes only one of them."""
        if self.rows.align_corners and self.rows.half_pixel:
            raise bad_value("half_pixel", True, "False with align_corners=True; pass half_pixel=False")
