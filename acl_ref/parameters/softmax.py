"""The parameters of a softmax kernel, and the usual quantization of its output."""

from typing import NamedTuple

import numpy as np

from ..checks import Dtype
from ..formats import BYTE_TYPES, DataType, Quant

OUTPUT_QUANTS = {data_type: Quant(data_type, 1 / 256, data_type.min) for data_type in BYTE_TYPES}
OUTPUT_QUANTS[DataType.QSYMM16] = Quant(DataType.QSYMM16, 2.0**-15)


class Softmax(NamedTuple):
    source: Quant | None
    dtype: Dtype
    beta: np.float32
    width: int

    @property
    def quant(self) -> Quant:
        """The input's, for a kernel that takes quantized input."""
        assert self.source is not None
        return self.source
