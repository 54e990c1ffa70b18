"""The parameters of an activation function's kernel."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from ..checks import Dtype
from ..errors import bad_value
from ..formats import DataType, Quant
from .clamps import ACTIVATIONS
from .with_quants import WithQuants

CLAMPS = ACTIVATIONS  # the functions that only clamp. Other operators can fuse these.
FUNCTIONS = ("logistic", "tanh", "hard_swish", "leaky_relu", *CLAMPS)  # those that ACL's targets have
FunctionName: TypeAlias = Literal[
    "logistic", "tanh", "hard_swish", "leaky_relu", "relu", "relu6", "relu_n1_to_1", "exp", "sqrt", "rsqrt", "abs",
    "lstm_logistic", "lstm_tanh",
]  # fmt: skip
ALL_FUNCTIONS: tuple[FunctionName, ...] = get_args(FunctionName)
# LiteRT's LSTM has its own int16 kernels for two functions, which no layer of a model calls on its own.
LSTM_FUNCTIONS = {"lstm_logistic": "logistic", "lstm_tanh": "tanh"}

# These two have a range that no input changes, so the runtimes fix their output's quantization to span it.
FIXED_QUANTS = {
    ("logistic", DataType.QASYMM8): Quant(DataType.QASYMM8, 1 / 256, 0),
    ("logistic", DataType.QASYMM8_SIGNED): Quant(DataType.QASYMM8_SIGNED, 1 / 256, -128),
    ("logistic", DataType.QSYMM16): Quant(DataType.QSYMM16, 2.0**-15),
    ("tanh", DataType.QASYMM8): Quant(DataType.QASYMM8, 1 / 128, 128),
    ("tanh", DataType.QASYMM8_SIGNED): Quant(DataType.QASYMM8_SIGNED, 1 / 128, 0),
    ("tanh", DataType.QSYMM16): Quant(DataType.QSYMM16, 2.0**-15),
    **{(function, DataType.QSYMM16): Quant(DataType.QSYMM16, 2.0**-15) for function in LSTM_FUNCTIONS},
}
TANH_SERIES_END = np.float32(0.005)  # above it, ACL's lanes take tanh from an exponential


@dataclass(frozen=True, eq=False)
class Activation(WithQuants):
    """What a target builds an activation function's kernel from."""

    function: str
    alpha: np.float32  # leaky_relu's slope below zero
    dtype: Dtype
    width: int  # the length of the last axis

    def require_fixed_quant(self) -> None:
        """Refuse any output quantization but the one in `FIXED_QUANTS`, for a kernel that has that one built in."""
        fixed = FIXED_QUANTS.get((self.function, self.out.data_type), self.out)
        if self.out != fixed:
            raise bad_value("quant", self.out, f"None or {fixed} for {self.function} on this target")
