"""The parameters of an output stage, which scales accumulators down to the output's type."""

from typing import NamedTuple

import numpy as np

from ..checks import Dtype, Value
from ..kernel import Bounds
from ..multiplier import PerChannel

STAGES = INTEGER, FIXED_POINT, FLOAT = "quantize_down", "quantize_down_fixedpoint", "quantize_down_float"


class Stage(NamedTuple):
    multiplier: PerChannel | np.float32  # a float for the float stage
    shift: PerChannel
    offset: int
    bounds: Bounds
    dtype: Dtype

    @property
    def constants(self) -> dict[str, Value]:
        """For a kernel whose loops take the multiplier and the shift."""
        return {"multiplier": self.multiplier, "shift": self.shift}

    @property
    def cannot_wrap(self) -> bool:
        """Whether the fixed-point stage's shift and offset keep every int32 within int32."""
        least_shift = self.shift if isinstance(self.shift, int) else self.shift.min(initial=1)
        return bool(least_shift > 0) and abs(self.offset) < 2**30
