"""The parameters of a softmax kernel, and the usual quantization of its output."""

from typing import NamedTuple

import numpy as np

from ..checks import Dtype
from ..errors import bad_value
from ..formats import BYTE_TYPES, DataType, Quant

# By the output's type: the quantization that spans the probabilities from 0 to 1. Most kernels can give no other.
OUTPUT_QUANTS = {data_type: Quant(data_type, 1 / 256, data_type.min) for data_type in BYTE_TYPES}
OUTPUT_QUANTS[DataType.QSYMM16] = Quant(DataType.QSYMM16, 2.0**-15)
OUTPUT_QUANTS[DataType.QASYMM16_SIGNED] = Quant(DataType.QASYMM16_SIGNED, 2.0**-16, -32768)


class Softmax(NamedTuple):
    """What a target builds a softmax kernel from."""

    source: Quant | None  # the input's quantization; None for floats
    out: Quant | None
    dtype: Dtype  # the output's
    beta: np.float32
    width: int  # the length of a row

    @property
    def quant(self) -> Quant:
        """The input's quantization, for a kernel that takes quantized input."""
        assert self.source is not None
        return self.source

    def require_usual_output(self) -> None:
        """Refuse any output quantization but the one in `OUTPUT_QUANTS`, for a kernel that has that one built in."""
        if self.out and self.out != (usual := OUTPUT_QUANTS[self.out.data_type]):
            raise bad_value("quant", self.out, f"{usual} for softmax on this target")
