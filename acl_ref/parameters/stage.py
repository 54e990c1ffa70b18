"""The parameters of an output stage, which scales accumulators down to the output's type."""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from ..checks import Dtype, Value
from ..kernel import Bounds
from ..multiplier import PerChannel

StageName: TypeAlias = Literal["quantize_down", "quantize_down_fixedpoint", "quantize_down_float"]
STAGES: tuple[StageName, ...] = get_args(StageName)
INTEGER, FIXED_POINT, FLOAT = STAGES


class Stage(NamedTuple):
    """The numbers that take an accumulator to an output: multiply, shift, add the offset, and clamp to the bounds."""

    multiplier: PerChannel | np.float32  # a float for the float stage
    shift: PerChannel
    offset: int
    bounds: Bounds
    dtype: Dtype

    @property
    def constants(self) -> dict[str, Value]:
        """The multiplier and the shift, as `Kernel.constants` for a kernel whose loops take those two."""
        return {"multiplier": self.multiplier, "shift": self.shift}

    @property
    def cannot_wrap(self) -> bool:
        """Whether no int32 accumulator can overflow in the fixed-point stage, by a left shift or by the offset."""
        least_shift = self.shift if isinstance(self.shift, int) else self.shift.min(initial=1)
        return bool(least_shift > 0) and abs(self.offset) < 2**30
