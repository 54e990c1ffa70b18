"""The parameters of the element-wise kernels that take two tensors."""

from typing import Literal, NamedTuple, TypeAlias, get_args

from ..formats import Quant

PairFunctionName: TypeAlias = Literal["prelu", "divide", "squared_difference"]  # the modes of `elementwise`
PAIR_FUNCTIONS: tuple[PairFunctionName, ...] = get_args(PairFunctionName)


class PairQuants(NamedTuple):
    """The parameters of quantized inputs. Floats have None instead."""

    a: Quant
    b: Quant
    out: Quant
    repeated: str | None  # "a" or "b", if that input has a single column, which is broadcast along each row
    broadcast: bool  # whether the shapes differ at all
    # Like `repeated == "a"`, as ONNX Runtime sees it: it first drops trailing axes of length 1 that both inputs have.
    a_is_constant_in_runs: bool = False
