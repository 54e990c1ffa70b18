"""The parameters of the element-wise kernels that take two tensors."""

from typing import NamedTuple

from ..formats import Quant


class PairQuants(NamedTuple):
    """The parameters of quantized inputs. Floats have None instead."""

    a: Quant
    b: Quant
    out: Quant
    repeated: str | None  # "a" or "b", if that input has one column, which serves the whole row
    broadcast: bool  # whether the shapes differ at all
