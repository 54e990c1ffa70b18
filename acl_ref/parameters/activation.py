"""The parameters of an activation function's kernel."""

from typing import NamedTuple

import numpy as np

from ..checks import Dtype
from ..errors import bad_value
from ..formats import DataType, Quant
from .clamps import ACTIVATIONS

CLAMPS = ACTIVATIONS  # those that other operators can fuse
FUNCTIONS = ("logistic", "tanh", "hard_swish", "leaky_relu", *CLAMPS)

# These two have a range that no input changes, so the runtimes fix their output's quantization to span it.
FIXED_QUANTS = {
    ("logistic", DataType.QASYMM8): Quant(DataType.QASYMM8, 1 / 256, 0),
    ("logistic", DataType.QASYMM8_SIGNED): Quant(DataType.QASYMM8_SIGNED, 1 / 256, -128),
    ("logistic", DataType.QSYMM16): Quant(DataType.QSYMM16, 2.0**-15),
    ("tanh", DataType.QASYMM8): Quant(DataType.QASYMM8, 1 / 128, 128),
    ("tanh", DataType.QASYMM8_SIGNED): Quant(DataType.QASYMM8_SIGNED, 1 / 128, 0),
    ("tanh", DataType.QSYMM16): Quant(DataType.QSYMM16, 2.0**-15),
}
TANH_SERIES_END = np.float32(0.005)  # above it, ACL's lanes take tanh from an exponential


class Activation(NamedTuple):
    function: str
    alpha: np.float32  # leaky_relu's slope below zero
    quants: tuple[Quant, Quant] | None  # the input's and the output's
    dtype: Dtype
    width: int  # of the last axis

    @property
    def source(self) -> Quant:
        assert self.quants
        return self.quants[0]

    @property
    def out(self) -> Quant:
        assert self.quants
        return self.quants[1]

    def require_fixed_quant(self) -> None:
        """For a kernel that takes no other, if the function has one."""
        fixed = FIXED_QUANTS.get((self.function, self.out.data_type), self.out)
        if self.out != fixed:
            raise bad_value("quant", self.out, f"None or {fixed} for {self.function} on this target")
